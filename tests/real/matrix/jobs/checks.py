"""What the jobs share. A job calls CUDA through the package's own files, as the package does."""

from __future__ import annotations

import ctypes
import glob
import os
import re
import sys
import sysconfig

KERNEL = 'extern "C" __global__ void fill(float* p) { p[threadIdx.x] = 1; }'
NVIDIA_LIBRARY = re.compile(r"lib(cu(?!da\.|dashim|rl)|nccl|nv(?!idia))")


def package_file(pattern: str) -> str:
    (path,) = glob.glob(os.path.join(sysconfig.get_path("purelib"), pattern))
    return path


def check_version(library: ctypes.CDLL, function: str, *leading: int) -> None:
    """For a function that returns a status, and writes a version to its last argument."""
    version = ctypes.c_int()
    status = getattr(library, function)(*leading, ctypes.byref(version))
    print(function, version.value)
    assert status == 0 and version.value > 0, f"{function} returned {status}"


def check_runtime(library: ctypes.CDLL) -> None:
    """Runtimes before CUDA 12 do not tell their version without a GPU."""
    library.cudaGetErrorName.restype = ctypes.c_char_p
    assert library.cudaGetErrorName(2) == b"cudaErrorMemoryAllocation"
    check_version(library, "cudaDriverGetVersion")


def check_compiler(library: ctypes.CDLL) -> None:
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = (ctypes.c_char_p * 1)(b"-arch=compute_75")
    source = KERNEL.encode()
    assert library.nvrtcCreateProgram(ctypes.byref(program), source, b"k.cu", 0, None, None) == 0
    assert library.nvrtcCompileProgram(program, 1, options) == 0, "NVRTC does not compile"
    assert library.nvrtcGetPTXSize(program, ctypes.byref(size)) == 0 and size.value > 100


def check_files(files: set[str], names: str) -> None:
    """Each name must start that of a file in the environment, and no CUDA may be from outside."""
    own = {os.path.basename(path) for path in files if path.startswith(sys.prefix + "/")}
    missing = [name for name in names.split() if not any(file.startswith(name) for file in own)]
    assert not missing, f"not loaded: {' '.join(missing)}"
    allowed = (sys.prefix + "/", os.path.expanduser("~/"))  # Aliases are in the home folder.
    for path in sorted(files):
        if NVIDIA_LIBRARY.match(os.path.basename(path)):
            print(path)
            assert path.startswith(allowed), f"{path} is the machine's own"
    print("LOADED", flush=True)


def finish(names: str) -> None:
    with open("/proc/self/maps") as maps:
        check_files({line[line.index("/") :].strip() for line in maps if "/" in line}, names)
