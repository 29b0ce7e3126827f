import ctypes
import importlib

import cupy
from checks import KERNEL, check_version, finish
from cupy_backends.cuda.libs import nvrtc

cupy.cuda.is_available()
program = nvrtc.createProgram(KERNEL, "k.cu", [], [])
nvrtc.compileProgram(program, ["-arch=sm_80"])
assert nvrtc.getCUBIN(program).startswith(b"\x7fELF")
# CuPy imports each of these at its first use. cuDNN and cuTENSOR are extras.
for name in ("cublas", "curand", "cusolver", "cusparse"):
    module = importlib.import_module("cupy_backends.cuda.libs." + name)
    check_version(ctypes.CDLL(module.__file__), name + "GetProperty", 0)
assert importlib.import_module("cupy_backends.cuda.libs.nccl").get_version() > 0
assert importlib.import_module("cupy.cuda.cufft").getVersion() > 0
importlib.import_module("cupy.cuda.jitify")
importlib.import_module("cupyx.cusolver")
finish("libnvrtc.so libcublas.so libcurand.so libcusolver.so libcusparse.so libnccl.so libcufft.so")
