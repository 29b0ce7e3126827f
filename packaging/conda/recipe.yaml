# rattler-build build --recipe packaging/conda
package:
  name: cudashim
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    # The programs must not search the environment's libraries, which may be what is broken.
    - unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
    - cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$PREFIX"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --strip --prefix "$PREFIX"
  dynamic_linking:
    binary_relocation: false

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
  host:
    - cli11
    - nlohmann_json
    - spdlog
    - utfcpp
    - zlib
  # zlib and the C++ runtime are linked statically, and the others are used as headers.
  ignore_run_exports:
    by_name: [cli11, fmt, libgcc, libstdcxx, libzlib, spdlog, utfcpp, zlib]

tests:
  - script:
      - test "$(cudashim --version)" = "cudashim $PKG_VERSION"
      - test "$(cudashim path)" -ef "$PREFIX/lib/libcudashim.so"
      - (cudashim run -- env ./absent-ptxas 2>&1 || true) | grep 'cudashim.*absent-ptxas'

about:
  summary: Explains and repairs missing CUDA libraries and tools
  license: Apache-2.0
  license_file: [LICENSE, packaging/NOTICE]
