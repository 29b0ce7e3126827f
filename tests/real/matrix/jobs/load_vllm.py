import ctypes

import torch
from checks import check_runtime, finish, package_file

# Importing vllm itself would need over a hundred more packages.
for name in ("_C", "_moe_C", "_C_stable_libtorch", "vllm_flash_attn/_vllm_fa2_C"):
    path = package_file(f"vllm/{name}.abi3.so")
    torch.ops.load_library(path)
    check_runtime(ctypes.CDLL(path))
assert torch.ops._C.paged_attention_v1 and torch.ops._moe_C.topk_softmax
finish("_C.abi3 _moe_C _C_stable_libtorch _vllm_fa2_C libtorch_cuda libcudart libcublas.so")
