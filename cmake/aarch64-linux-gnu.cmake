# A toolchain file for Debian's and Ubuntu's g++-aarch64-linux-gnu.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
find_program(CUDASHIM_QEMU NAMES qemu-aarch64-static qemu-aarch64)
if(CUDASHIM_QEMU AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${CUDASHIM_QEMU} -L /usr/aarch64-linux-gnu)
endif()
# The host's toolkit is for another processor.
set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)

# The host's packages serve for all that is headers only. CUDASHIM_ZLIB may name an aarch64 libz.a.
foreach(package spdlog fmt)
  file(GLOB found /usr/lib/*-linux-gnu/cmake/${package})
  list(APPEND CMAKE_PREFIX_PATH ${found})
endforeach()
