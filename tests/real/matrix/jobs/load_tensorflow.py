import ctypes

import tensorflow as tf
from checks import finish, package_file

assert tf.test.is_built_with_cuda() and int(tf.add(2, 3)) == 5
tf.config.list_physical_devices("GPU")
# It stops at the absent GPU. With one it calls this next, and uses the CPU if that fails.
library = ctypes.CDLL(package_file("tensorflow/libtensorflow_cc.so.2"))
status = ctypes.c_size_t()
library._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status))
assert status.value <= 1, "TensorFlow cannot open some GPU libraries"
finish(
    "libcudart libcublas.so libcublasLt.so libcufft.so libcusolver.so libcusparse.so libcudnn.so"
)
