# Downloads what the bundle is built with, once, into $downloads. scripts/gpu-bundle reads this file.
#
#   tools        GCC 14 for glibc 2.17, CMake, cudashim's dependencies and Python
#   gcc-11       The compiler of the CUDA programs, since nvcc 11 takes no newer one
#   cuda-N       Headers and libraries in targets/x86_64-linux, and bin/nvcc
#   cudnn        cuDNN 9, whose soname and API are the same for CUDA 11, 12 and 13
#   ctranslate2  Its wheels for several versions of Python, unpacked into one folder
downloads=${XDG_CACHE_HOME:-$HOME/.cache}/cudashim-bundle
python=$downloads/tools/bin/python
mkdir -p "$downloads"

# once NAME COMMAND...: runs the command with the folder as its first argument, unless that is done.
once() {
  local folder=$downloads/$1
  [ -e "$folder/.complete" ] && return
  echo "Installing $folder"
  rm -rf "$folder"
  "$2" "$folder" "${@:3}"
  touch "$folder/.complete"
}

from_conda() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "The bundle's compilers come from conda-forge: install micromamba, mamba or conda." >&2
    return 1
  }
  CONDA_OVERRIDE_CUDA=13.0 "$conda" create -q -y --override-channels -c conda-forge -p "$@"
}

from_wheels() {
  "$python" -m pip install -q --no-cache-dir --no-compile --no-deps --only-binary :all: \
    --root-user-action ignore --target "$@"
}

# cuda_from_conda FOLDER RELEASE [PACKAGE...]
cuda_from_conda() {
  local packages=(cuda-version cuda-{crt-dev,cudart-dev,cudart,cccl}_linux-64
    cuda-{nvcc-tools,nvcc-impl,nvcc-dev_linux-64,nvvm-tools,nvvm-impl,crt-tools} "${@:3}")
  from_conda "$1" --no-deps "${packages[@]/%/=$2}"
  ln -sfn ../../nvvm "$1/targets/x86_64-linux/nvvm" # Where nvcc looks for it.
}

debian_mirror() {
  apt-get indextargets --no-release-info --format '$(REPO_URI)' 2>/dev/null | grep -m1 '/debian/$'
}

# Only Debian's non-free has nvcc 11. It is unpacked, with package lists of its own, not installed.
cuda_11() (
  mkdir -p "$1"/{apt/lists/partial,bin,targets/x86_64-linux/{include,lib}}
  cd "$1/apt"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) bookworm non-free" \
    >sources.list
  apt=(apt-get -qq "-oDir::Etc::SourceList=$PWD/sources.list" -oDir::Etc::SourceParts=/dev/null
    "-oDir::State::Lists=$PWD/lists" "-oDir::Cache=$PWD")
  "${apt[@]}" update
  "${apt[@]}" download nvidia-cuda-toolkit
  dpkg-deb -x ./*.deb .
  mv usr/bin/{cudafe++,fatbinary,nvlink,ptxas} usr/lib/nvidia-cuda-toolkit/bin/{cicc,crt,nvcc} ../bin
  mv usr/lib/nvidia-cuda-toolkit/libdevice ..
  printf '%s\n' 'NVVMIR_LIBRARY_DIR = $(_HERE_)/../libdevice' 'PATH += $(_HERE_):' >../bin/nvcc.profile

  from_wheels wheels nvidia-cuda-{runtime,nvcc}-cu11==11.8.89 nvidia-cublas-cu11==11.11.3.6
  rm wheels/nvidia/*/include/__init__.py
  cp -r wheels/nvidia/*/include/* ../targets/x86_64-linux/include
  mv wheels/nvidia/*/lib/lib* ../targets/x86_64-linux/lib
  rm -rf "$PWD"
)

# The wheels differ only in one small file, so one copy of the rest serves every Python.
ctranslate2() {
  local version
  for version in 3.10 3.11 3.12 3.13 3.14; do
    from_wheels "$1/wheel" --python-version $version --platform manylinux_2_28_x86_64 ctranslate2==4.9.4
    cp -r "$1"/wheel/ctranslate2* "$1"
    rm -rf "$1/wheel"
  done
}

# Tools that were installed without zlib are installed again.
[ -e "$downloads/tools/lib/libz.a" ] || rm -f "$downloads/tools/.complete"
once tools from_conda gcc_linux-64=14 gxx_linux-64=14 sysroot_linux-64=2.17 cmake ninja \
  spdlog cli11 nlohmann_json utfcpp zlib catch2 python=3.12 pip numpy pyyaml
once gcc-11 from_conda gcc_linux-64=11 gxx_linux-64=11 sysroot_linux-64=2.17
once cuda-12 cuda_from_conda 12.9 libcublas libcublas-dev
[ -e "$downloads/cuda-13/bin/nvcc" ] || rm -f "$downloads/cuda-13/.complete"
once cuda-13 cuda_from_conda 13.0
once cudnn from_wheels nvidia-cudnn-cu12==9.1.1.17
once ctranslate2 ctranslate2

old_releases=(12)
if [ -e "$downloads/cuda-11/.complete" ] || [ -n "$(debian_mirror)" ]; then
  once cuda-11 cuda_11
  old_releases+=(11)
else
  echo "nvcc 11 comes from Debian, and this machine has no Debian mirror: CUDA 11 is left out." >&2
fi

gcc_11=$downloads/gcc-11/bin/x86_64-conda-linux-gnu-
