import ctypes
import os

import onnxruntime
from checks import check_runtime, check_version, finish, package_file
from onnxruntime.datasets import get_example

# The session opens the provider, and falls back to the CPU whether or not that worked.
onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
path = package_file("onnxruntime/capi/libonnxruntime_providers_cuda.so")
provider = ctypes.CDLL(path, os.RTLD_NOLOAD)
check_runtime(provider)
check_version(provider, "cublasGetProperty", 0)
check_version(provider, "cudnnGetProperty", 0)
check_version(provider, "cufftGetVersion")
finish("libcudart libcublas.so libcublasLt.so libcudnn.so libcufft.so libcurand.so libnvrtc.so")
