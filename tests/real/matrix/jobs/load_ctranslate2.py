import ctypes

import ctranslate2
from checks import finish, package_file

ctranslate2.get_cuda_device_count()
# Its own functions of these names open the library at their first call.
library = ctypes.CDLL(package_file("ctranslate2.libs/libctranslate2*"))
handle = ctypes.c_void_p()
print("cublasCreate", library.cublasCreate_v2(ctypes.byref(handle)), flush=True)
assert library.ncclCommDestroy(None) == 0
names = "libcublas.so libcublasLt.so libnccl.so"
if hasattr(library, "cudnnCreateTensorDescriptor"):
    # The wheel has only cuDNN's front, which opens the other parts at their first use.
    assert library.cudnnCreateTensorDescriptor(ctypes.byref(handle)) == 0
    assert library.cudnnCreateConvolutionDescriptor(ctypes.byref(handle)) == 0
    names += " libcudnn_ops libcudnn_cnn"
finish(names)
