# How each part of the bundle is built. scripts/gpu-bundle reads this file, after fetch.sh.
# Everything needs only glibc 2.17, and has no run path into the downloads.
sources=tests/bundle

# conda's GCC would add its own lib folder to every run path.
"${gcc_11}gcc" -dumpspecs >"$work/no-rpath.specs"
compile_c() { "${gcc_11}gcc" -specs="$work/no-rpath.specs" -O1 -Wall -Wextra -Werror -s "$@"; }

cuda() { echo "$downloads/cuda-$1/targets/x86_64-linux"; }

# compile_cc RELEASE ARGUMENT...: compiles or links C++ with that release's headers and libraries.
compile_cc() {
  "${gcc_11}g++" -specs="$work/no-rpath.specs" -std=c++17 -O1 -Wall -Wextra -Werror -s \
    -Wno-deprecated-declarations -Wno-missing-field-initializers -static-libstdc++ -static-libgcc \
    -I $sources -isystem "$(cuda "$1")/include" -L "$(cuda "$1")/lib" -Wl,--allow-shlib-undefined "${@:2}"
}

# compile_kernels RELEASE FILE OBJECT: cubins from Turing on, and PTX for any later GPU.
compile_kernels() {
  local architectures=(75 80 86 89 90) architecture flags=()
  [ "$1" = 11 ] || architectures+=(100 120)
  for architecture in "${architectures[@]}"; do
    flags+=(-gencode "arch=compute_$architecture,code=sm_$architecture")
  done
  "$downloads/cuda-$1/bin/nvcc" -ccbin "${gcc_11}g++" -std=c++17 -Werror all-warnings "${flags[@]}" \
    -gencode arch=compute_75,code=compute_75 -isystem "$(cuda "$1")/include" -c "$2" -o "$3"
}

old_runtime() { [ "$1" = 11 ] && echo libcudart.so.11.0 || echo "libcudart.so.$1"; }

# cudashim and `run`, with the compiler and the glibc of a release.
build_product() (
  tools=$downloads/tools
  export PATH=$tools/bin:$PATH CMAKE_PREFIX_PATH=$tools
  export CC=$tools/bin/x86_64-conda-linux-gnu-gcc CXX=$tools/bin/x86_64-conda-linux-gnu-g++
  cmake -S . -B "$work/cmake" -G Ninja -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON >"$work/cmake.log"
  cmake --build "$work/cmake" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target product bundle-run
  for file in bin/cudashim lib/libcudashim.so libexec/{cudashim-smoke,libcudashim-alias.so}; do
    install -D "$work/cmake/$file" "$out/$file"
  done
  install "$work/cmake/tests/bundle/bundle-run" "$out/run"
  "${gcc_11}strip" "$out/run" "$out/bin/cudashim"
)

# Each user is linked to an empty library that has the old name and symbol version.
build_gate_programs() {
  local family old_name function
  cp $sources/families.txt "$out"
  for family in $("$out/libexec/cudashim-smoke" 2>&1 | sed -n 's/^FAMILY is one of: //p'); do
    grep -q "^$family " $sources/families.txt || fail "The smoke family $family is not in $sources/families.txt."
  done
  while read -r family _ old_name function; do
    echo "void $function(void) {}" |
      compile_c -shared -fPIC -x c - -Wl,-soname,"$old_name",--default-symver -o "$work/old.so"
    compile_c -fPIE -pie -DFUNCTION="$function" $sources/gate/user.c "$work/old.so" -ldl \
      -o "$out/programs/uses-$family"
  done < <(grep '^[^#].* lib' $sources/families.txt)
  compile_c $sources/gate/version.c -ldl -o "$out/programs/version"
  compile_c -shared -fPIC $sources/gate/wrong_cublas.c -Wl,-soname,libcublas.so.13,--default-symver -ldl \
    -o "$out/programs/wrong-cublas.so"
}

# check_runtime RELEASE [OPTION...]: how cudashim judges CUDA 13's runtime in place of that one, or
# CUDA 12's in place of 13's.
check_runtime() {
  local target=13
  [ "$1" != 13 ] || target=12
  CUDASHIM_SEARCH_DEFAULTS=0 "$out/bin/cudashim" check "$(old_runtime "$1")" \
    "$(cuda $target)/lib/libcudart.so.$target" "${@:2}"
}

# require_served RELEASE PROGRAM
require_served() {
  check_runtime "$1" --for "$2" >"$work/check.txt" ||
    fail "cudashim would refuse ${2##*/}:" "$(grep -v '^  \(same\|adapted\) ' "$work/check.txt")"
}

# adapted_functions RELEASE [--for PROGRAM]
adapted_functions() {
  { check_runtime "$@" --json || [ $? = 1 ]; } | "$python" -c 'import json, sys
print(*(f["name"] for f in json.load(sys.stdin)["functions"] if f["fit"] == "adapted"), sep="\n")'
}

build_network() {
  local cudnn=$downloads/cudnn/nvidia/cudnn program=$out/programs/network-$1
  compile_kernels "$1" $sources/network/kernels.cu "$work/kernels.o"
  compile_cc "$1" -isystem "$cudnn/include" $sources/network/train.cc "$work/kernels.o" \
    -l:"$(old_runtime "$1")" -l:libcublas{,Lt}.so."$1" "$cudnn/lib/libcudnn.so.9" -o "$program"
  require_served "$1" "$program"
}

# link_adapters RELEASE PROGRAM FLAG...
link_adapters() {
  local file object per_thread=()
  for file in $sources/adapters/*.cc; do
    object=$work/${file##*/}.o
    [ "${file##*/}" != main.cc ] || continue
    compile_cc "$1" "${@:3}" -DCUDA_API_PER_THREAD_DEFAULT_STREAM -c "$file" -o "$object"
    per_thread+=("$object")
  done
  compile_cc "$1" "${@:3}" $sources/adapters/*.cc "${per_thread[@]}" "$work/kernels.o" \
    -l:"$(old_runtime "$1")" -ldl -o "$2"
}

build_adapters() {
  local program=$out/programs/adapters-$1 all used left
  all=$(adapted_functions "$1")
  [ -n "$all" ] || fail "cudashim check lists no adapter for programs of CUDA $1."

  compile_kernels "$1" $sources/adapters/kernels.cu "$work/kernels.o"
  link_adapters 13 "$program-on-13" -DOLD_RELEASE="$1"
  if [ "$1" = 13 ]; then
    cp "$program-on-13" "$program"
  else
    link_adapters "$1" "$program" -DOLD_RELEASE="$1"
  fi
  LD_LIBRARY_PATH=$(cuda 13)/lib "$program-on-13" >"$program.txt"

  require_served "$1" "$program"
  used=$(adapted_functions "$1" --for "$program")
  left=$(grep -vxF -e "$used" <<<"$all" || true)
  [ -z "$left" ] || fail "These adapters from CUDA $1 have no comparison in $sources/adapters:" "$left"
}

# Unpacked, CTranslate2 alone is larger than the bundle may be.
build_ctranslate2() {
  rm -rf "$work/model"
  PYTHONPATH=$downloads/ctranslate2 "$python" -B $sources/ctranslate2/make_model.py "$work/model"
  install -D -m 644 $sources/ctranslate2/score.py "$out/ctranslate2/score.py"
  "$python" -m zipfile -c "$out/ctranslate2/packed.zip" "$downloads"/ctranslate2/ctranslate2* "$work/model"
}
