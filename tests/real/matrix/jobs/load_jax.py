import importlib

import jax
from checks import finish
from jax._src.lib import xla_client
from jax_cuda12_plugin import _versions
from jax_plugins import xla_cuda12

jax.devices()  # It falls back to the CPU.
for module in ("_linalg", "_prng", "_rnn", "_solver", "_sparse"):
    importlib.import_module("jax_cuda12_plugin." + module)
# Each query opens a library.
for name in ("cuda_runtime", "cudnn", "cufft", "cupti", "cublas", "cusparse", "cusolver"):
    version = getattr(_versions, name + "_get_version")()
    print(name, version, flush=True)
    assert version > 0
# JAX refuses a library that is older than it needs. Then it counts GPUs, and opens XLA.
try:
    xla_cuda12._check_cuda_versions(raise_on_first_error=True)
except RuntimeError as error:
    if "cuInit" not in str(error):
        raise
    xla_client.load_pjrt_plugin_dynamically("cuda", str(xla_cuda12._get_library_path()))
finish(
    "xla_cuda_plugin libcudart libcudnn.so libcufft.so libcupti.so libcublas.so libcusparse.so "
    "libcusolver.so"
)
