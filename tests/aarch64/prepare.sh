# What run and boot share. They source it from the top of the checkout, and may name more suites first.
suites+=(abi oracle redirect released shim)
downloads=${CUDASHIM_REAL:-${XDG_CACHE_HOME:-$HOME/.cache}/cudashim-real}

scripts/install-packages g++-aarch64-linux-gnu qemu-user-static make cmake python3 \
  libspdlog-dev libcli11-dev nlohmann-json3-dev libutfcpp-dev zlib1g-dev catch2

# unpack ROOT PACKAGE...: the shim can be preloaded only into aarch64 programs, so the tests need
# shells and tools of that kind. They are unpacked, with a package list of their own, and not installed.
unpack() {
  local root=$1 apt package
  [ ! -e "$root/.complete" ] || return 0
  echo "Installing $root"
  rm -rf "$root"
  mkdir -p "$root"/apt/{lists,archives}/partial "$root"/usr/{bin,sbin,lib}
  ln -s usr/bin usr/sbin usr/lib "$root"
  touch "$root/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o "Dir::State::Lists=$root/apt/lists" -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends \
    bash coreutils dash libstdc++6 python3-minimal "${@:2}"
  for package in "$root"/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
  done
  find "$root" -mindepth 1 -maxdepth 1 ! -name usr ! -name boot ! -type l -exec rm -rf {} +
  rm -rf "$root"/usr/lib/modules "$root"/usr/share/{doc,info,locale,man}
  /usr/bin/python3 -m compileall -q "$root"/usr/lib/python3.* # Slow under emulation.
  touch "$root/.complete"
}

user_root=$downloads/aarch64
unpack "$user_root"
unpack "$downloads/aarch64-zlib" zlib1g-dev
# shellcheck disable=SC2086
grep -qs CUDASHIM_ZLIB_LINKS build-aarch64/CMakeCache.txt || cmake -S . -B build-aarch64 ${CUDASHIM_CMAKE_FLAGS:-} \
  -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64-linux-gnu.cmake \
  "-DCUDASHIM_ZLIB=$downloads/aarch64-zlib/usr/lib/aarch64-linux-gnu/libz.a" \
  "-DCMAKE_CROSSCOMPILING_EMULATOR=$(command -v qemu-aarch64-static);-L;$user_root"
cmake --build build-aarch64 --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${suites[@]/%/-tests}"
