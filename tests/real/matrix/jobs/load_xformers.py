import ctypes

from checks import check_runtime, finish, package_file
from xformers import _cpp_lib

# xformers only warns when its extension does not load.
assert not _cpp_lib._cpp_library_load_exception and _cpp_lib._built_with_cuda
check_runtime(ctypes.CDLL(package_file("xformers/_C.so")))
finish("_C.so libtorch_cuda libcudart")
