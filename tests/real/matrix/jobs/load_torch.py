import ctypes

import torch
from checks import check_compiler, check_runtime, check_version, finish, package_file

assert torch.ones(2).sum() == 2
torch.cuda.is_available()
assert torch.backends.cudnn.version()  # It compares that with the version that it was built for.
print("NCCL", torch.cuda.nccl.version())
cuda = ctypes.CDLL(package_file("torch/lib/libtorch_cuda.so"))
check_runtime(cuda)
check_version(cuda, "cublasGetProperty", 0)
# PyTorch opens these two at the first use on a GPU.
ctypes.CDLL(package_file("torch/lib/libtorch_cuda_linalg.so"))
check_compiler(ctypes.CDLL(package_file("torch/lib/libcaffe2_nvrtc.so")))
names = "libtorch_cuda libcudart libcublas.so libcublasLt.so libcudnn.so libnvrtc.so"
if not torch.__version__.startswith("1."):  # That has the others linked in.
    check_version(cuda, "cufftGetVersion")
    check_version(cuda, "cusparseGetProperty", 0)
    names += " libcufft.so libcusparse.so libnccl.so libcupti.so"
    if torch.__version__ < "2.16":  # That no longer links to cuRAND.
        check_version(cuda, "curandGetVersion")
        names += " libcurand.so"
finish(names)
