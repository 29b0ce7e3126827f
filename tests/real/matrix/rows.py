"""The rows of the matrix: real packages, and what a user of each CUDA major has installed."""

from __future__ import annotations

from dataclasses import dataclass, field

from downloads import Download, conda, wheels

# CUDA major: the release that is offered, and its packages.
TOOLKITS = {
    10: ("10.2", [conda("cudatoolkit=10.2"), conda("nccl=2.14.3.1=h1a5f58c_0")]),
    11: (
        "11.8",
        [
            wheels(
                "nvidia-cublas-cu11==11.11.3.6 nvidia-cuda-runtime-cu11==11.8.89 "
                "nvidia-cuda-nvrtc-cu11==11.8.89 nvidia-cuda-cupti-cu11==11.8.87 "
                "nvidia-cuda-nvcc-cu11==11.8.89 nvidia-cufft-cu11==10.9.0.58 "
                "nvidia-curand-cu11==10.3.0.86 nvidia-cusolver-cu11==11.4.1.48 "
                "nvidia-cusparse-cu11==11.7.5.86 nvidia-nvtx-cu11==11.8.86"
            ),
            wheels("nvidia-nccl-cu11==2.21.5"),
        ],
    ),
    12: (
        "12.9",
        [
            wheels(
                "cuda-toolkit[cublas,cudart,cufft,cufile,cupti,curand,cusolver,cusparse,nvcc,"
                "nvjitlink,nvrtc,nvtx]==12.9.1",
                with_dependencies=True,
            ),
            wheels(
                "nvidia-nccl-cu12==2.32.3 nvidia-cusparselt-cu12==0.8.1 nvidia-nvshmem-cu12==3.8.0"
            ),
        ],
    ),
    # The releases that PyTorch 2.16 installs, with cuRAND and the compiler.
    13: (
        "13.2",
        [
            wheels(
                "cuda-toolkit[cudart,cufft,cufile,cupti,curand,cusparse,nvcc,nvjitlink,nvrtc,nvtx]"
                "==13.2.2 nvidia-cublas==13.4.3.11 nvidia-cusolver==12.2.0.11",
                with_dependencies=True,
            ),
            wheels(
                "nvidia-nccl-cu13==2.32.3 nvidia-cusparselt-cu13==0.8.1.post1 "
                "nvidia-nvshmem-cu13==3.8.0"
            ),
        ],
    ),
}

# For a conda package.
CONDA_TOOLKITS = {
    11: ("11.8", [conda("cudatoolkit=11.8")]),
    12: ("12.9", [conda("cuda-cudart=12.9 libcublas=12.9", with_dependencies=True)]),
    13: ("13.0", [conda("cuda-cudart=13.0 libcublas=13", with_dependencies=True)]),
}

# By CUDA major and cuDNN major.
CUDNN = {
    (10, 8): conda("cudnn=8.1.0.77=h469e712_0"),
    (11, 8): wheels("nvidia-cudnn-cu11==8.9.6.50"),
    (11, 9): wheels("nvidia-cudnn-cu11==9.10.2.21"),
    (12, 8): wheels("nvidia-cudnn-cu12==8.9.7.29"),
    (12, 9): wheels("nvidia-cudnn-cu12==9.28.1.4"),
    (13, 9): wheels("nvidia-cudnn-cu13==9.28.1.4"),
}


@dataclass(frozen=True)
class Package:
    name: str  # On the command line.
    title: str
    built_for: str
    job: str  # A file in jobs/.
    downloads: list[Download]  # Never its CUDA libraries.
    cudnn: int | None = None  # The major that it is built for.
    beside: dict[int, Download] = field(default_factory=dict)  # More, by the CUDA that is offered.
    other_cudnn: int | None = None  # Offer this on its own CUDA, instead of other CUDA majors.

    @property
    def major(self) -> int:
        return int(self.built_for[:2])


@dataclass(frozen=True)
class Row:
    package: Package
    major: int
    cudnn: int | None

    @property
    def name(self) -> str:
        return f"{self.package.name}-on-{self.major}"

    @property
    def toolkit(self) -> tuple[str, list[Download]]:
        return (CONDA_TOOLKITS if self.package.downloads[0].is_conda else TOOLKITS)[self.major]

    @property
    def offered(self) -> str:
        return self.toolkit[0] + (f", cuDNN {self.cudnn}" if self.cudnn else "")

    @property
    def downloads(self) -> list[Download]:
        package = self.package
        cudnn = [CUDNN[self.major, self.cudnn]] if self.cudnn else []
        beside = [package.beside[self.major]] if package.beside else []
        return [*package.downloads, *beside, *self.toolkit[1], *cudnn]


def full(requirements: str) -> Download:
    return wheels(requirements, with_dependencies=True)


NUMPY = full("numpy==1.26.4 packaging pyyaml fastrlock setuptools==75.8.0")
FOR_TORCH = [NUMPY, full("filelock typing-extensions sympy networkx jinja2 fsspec")]
# xformers uses PyTorch's stable ABI, which begins with 2.10. That has no build for CUDA 11.
TORCH = {11: wheels("torch==2.10.0"), 12: wheels("torch==2.10.0"), 13: wheels("torch==2.16.0")}


def torch(version: str, built_for: str, cudnn: int) -> Package:
    name = "torch-" + version.rsplit(".", 1)[0]
    downloads = [wheels("torch==" + version), *FOR_TORCH]
    return Package(name, "PyTorch " + version, built_for, "torch", downloads, cudnn)


PACKAGES = [
    torch("1.13.1", "11.7", cudnn=8),
    torch("2.0.1", "11.7", cudnn=8),
    torch("2.5.1", "12.4", cudnn=9),
    torch("2.8.0", "12.8", cudnn=9),
    torch("2.16.0", "13.2", cudnn=9),
    Package(
        "tensorflow", "TensorFlow 2.13.1", "11.8", "tensorflow", [full("tensorflow==2.13.1")], 8
    ),
    Package("jax", "JAX 0.6.2", "12", "jax", [full("jax==0.6.2 jax-cuda12-plugin==0.6.2")], 9),
    Package(
        "onnxruntime",
        "ONNX Runtime 1.22.0",
        "12",
        "onnxruntime",
        [full("onnxruntime-gpu==1.22.0")],
        9,
    ),
    Package(
        "ctranslate2",
        "CTranslate2 4.9.4",
        "12",
        "ctranslate2",
        [wheels("ctranslate2==4.9.4"), NUMPY],
    ),
    Package("cupy", "CuPy 13.6.0", "12", "cupy", [wheels("cupy-cuda12x==13.6.0"), NUMPY]),
    Package("faiss", "Faiss 1.12.0", "12", "faiss", [wheels("faiss-gpu-cu12==1.12.0"), NUMPY]),
    Package(
        "xformers",
        "xformers 0.0.35",
        "12.8",
        "xformers",
        [wheels("xformers==0.0.35"), *FOR_TORCH],
        9,
        beside=TORCH,
    ),
    Package(
        "vllm",
        "vLLM 0.19.1's extensions",
        "12.9",
        "vllm",
        [wheels("vllm==0.19.1"), wheels("torch==2.10.0"), *FOR_TORCH],
        9,
    ),
    Package("llama.cpp", "llama.cpp 7880", "12.9", "llama", [conda("llama.cpp=7880=cuda129*")]),
    Package(
        "ctranslate2-4.4",
        "CTranslate2 4.4.0",
        "12, cuDNN 8",
        "ctranslate2",
        [wheels("ctranslate2==4.4.0"), NUMPY],
        8,
        other_cudnn=9,
    ),
]


def rows_of(package: Package) -> list[Row]:
    if package.other_cudnn:
        return [Row(package, package.major, package.other_cudnn)]
    majors = (package.major + 1, package.major - 1)
    return [Row(package, major, package.cudnn) for major in majors if major in TOOLKITS]


ROWS = [row for package in PACKAGES for row in rows_of(package)]
