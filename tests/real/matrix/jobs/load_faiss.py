import ctypes
import os

from checks import check_runtime, check_version, finish

# Otherwise it asks pip's records for its own CUDA wheels, and fails before any load.
os.environ["_FAISS_WHEEL_DISABLE_CUDA_PRELOAD"] = "1"

import faiss
import numpy

index = faiss.IndexFlatL2(4)
index.add(numpy.eye(4, dtype="float32"))
assert index.search(numpy.eye(4, dtype="float32"), 1)[1].ravel().tolist() == [0, 1, 2, 3]
assert faiss.GpuIndexFlatL2 and faiss.get_num_gpus() >= 0
library = ctypes.CDLL(faiss._swigfaiss.__file__)
check_runtime(library)
check_version(library, "cublasGetProperty", 0)
finish("libcudart libcublas.so libcublasLt.so")
