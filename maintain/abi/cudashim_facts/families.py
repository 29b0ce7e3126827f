"""The families that have facts, from the catalog, and how their headers are read."""

import re
from pathlib import Path
from typing import Any, NamedTuple

CATALOG = Path(__file__).resolve().parents[3] / "tools/catalog/families.def"


class Unit(NamedTuple):
    """Headers that one program can include together. The first must exist; the rest may not."""

    headers: tuple[str, ...]
    macros: tuple[str, ...] = ()


class Family(NamedTuple):
    name: str
    product: str
    symbols: str  # A pattern for the start of its functions' and enums' names.
    units: tuple[Unit, ...]
    # Headers that only nvcc can compile, from which the family's prototypes are cut.
    internal: tuple[str, ...] = ()
    # Whether the library also exports the header's inline wrappers, for dlsym.
    exports_inline: bool = False
    # A pattern for its libraries' names, if their exports are read from the kit's own packages.
    libraries: str = ""
    # Whether those libraries share the API among them, so that each function needs its file.
    has_parts: bool = False
    # The toolkit's packages whose headers it includes, beyond the runtime's.
    includes: tuple[str, ...] = ()
    # How the macros with its own version start, if the facts should say which release has which.
    version_macros: str = ""
    # Its wheel, without a suffix such as -cu12. That one's version goes before the macros.
    wheel: str = ""
    # The header with those macros, if it is not the first one.
    version_header: str = ""
    # Whether its units are one API under the names of different releases. The first found is read.
    is_renamed: bool = False
    # Whether it hands programs CUPTI's records and callback data, which no signature reaches.
    traces: bool = False


RUNTIME = ("cuda_runtime_api.h", "cuda_profiler_api.h")
GRAPHICS = ("cuda_gl_interop.h", "cuda_egl_interop.h", "cuda_vdpau_interop.h")
SOLVER = ("cusolverDn.h", "cusolverSp.h", "cusolverRf.h", "cusolverSp_LOWLEVEL_PREVIEW.h")
PROFILER = ("target", "profiler_target", "profiler_host", "range_profiler", "sass_metrics")
CUPTI = ("cupti.h", *(f"cupti_{part}.h" for part in (*PROFILER, "pcsampling", "pmsampling")))
NVTX = tuple(f"nvToolsExt{part}.h" for part in ("", "Cuda", "CudaRt", "OpenCL", "Sync"))
# Without the macro, these headers define each function inline, and declare no export.
NVTX3 = Unit(tuple(f"nvtx3/{header}" for header in NVTX), ("NVTX_NO_IMPL",))
BLAS_VERSION = {"version_macros": "CUBLAS_VER_", "version_header": "cublas_api.h"}

# By default a family has the one header ID.h, and its names start with its function prefixes.
EXCEPTIONS: dict[str, dict[str, Any]] = {
    "cudart": {
        "symbols": r"(__)?cuda[A-Z]",
        "units": (
            Unit(RUNTIME + GRAPHICS),
            Unit(RUNTIME, ("CUDA_API_PER_THREAD_DEFAULT_STREAM",)),
        ),
        "internal": ("crt/host_runtime.h", "crt/device_functions.h"),
    },
    "cublas": {
        "symbols": r"cublas(?!Lt)",
        "units": (Unit(("cublas_v2.h", "cublasXt.h")), Unit(("cublas.h",))),
        **BLAS_VERSION,
    },
    "cublasLt": BLAS_VERSION,
    "cufft": {"units": (Unit(("cufft.h", "cufftXt.h")),), "version_macros": "CUFFT_VER_"},
    "curand": {"version_macros": "CURAND_VER_"},
    "cusolver": {
        "units": (Unit(SOLVER),),
        "version_macros": "CUSOLVER_VER_",
        "version_header": "cusolver_common.h",
    },
    "cusparse": {"version_macros": "CUSPARSE_VER_"},
    "nvJitLink": {"exports_inline": True},
    "cupti": {
        "product": "cupti",
        "libraries": "libcupti",
        "units": (Unit(CUPTI),),
        "traces": True,
    },
    "npp": {
        "product": "npp",
        "libraries": r"libnpp\w+",
        "has_parts": True,
        "version_macros": "NPP_VER_",
    },
    "nvjpeg": {"product": "nvjpeg", "libraries": "libnvjpeg", "version_macros": "NVJPEG_VER_"},
    "nvvm": {"product": "nvvm", "libraries": "libnvvm"},
    "nvtx": {
        "libraries": "libnvToolsExt|libnvtx3interop",
        "units": (Unit(NVTX), NVTX3),
        "is_renamed": True,
    },
    "nccl": {"libraries": "libnccl"},
    "cufile": {"libraries": "libcufile"},
    "cusparseLt": {"libraries": "libcusparseLt", "includes": ("nvidia-cusparse",)},
}


def read_catalog(text: str) -> list[Family]:
    families = []
    for row in re.split(r"^FAMILY\(", text, flags=re.MULTILINE)[1:]:
        name, _stems, versioning, facts = (column.strip() for column in row.split(",")[:4])
        if facts == "no_facts":
            continue
        prefixes = re.findall(r"\w+", row.split(".function_prefixes")[1].split("}")[0])
        product = "cuda" if versioning == "toolkit" else name
        family = Family(name, product, "|".join(prefixes), (Unit((f"{name}.h",)),))
        wheel = re.search(r'\.wheel = "(.*?)"', row)
        family = family._replace(wheel=wheel[1] if wheel else "")
        families.append(family._replace(**EXCEPTIONS.get(name, {})))
    return families


FAMILIES = read_catalog(CATALOG.read_text())
