# Real libraries of three CUDA majors, and real consumers that are built for one of them.
conda_prefix cuda-11.2 --no-deps cudatoolkit=11.2
conda_prefix torch-1.6 'pytorch=1.6.0=cuda101py36*'
rm -f "$CUDASHIM_REAL"/torch-1.6/lib/libcudart.so*
conda_prefix cuda-9.2 --no-deps cudatoolkit=9.2
conda_prefix cuda-10.2 --no-deps cudatoolkit=10.2
conda_prefix driver --no-deps cuda-compat-impl
conda_prefix cuda-12 --no-deps cuda-version=12.9 'libcublas=12.9' 'cuda-cudart=12.9' 'cuda-cudart_linux-64=12.9' 'cuda-nvrtc=12.9'
conda_prefix cuda-13 --no-deps cuda-version=13.0 'libcublas=13' 'cuda-cudart=13.0' 'cuda-cudart_linux-64=13.0' 'cuda-nvrtc=13.0'
wheels ctranslate2-cuda11 ctranslate2==3.24.0 'numpy<2' setuptools==75.8.0
wheels more-cuda-13 --no-deps nvidia-cuda-cupti==13.0.85 nvidia-npp==13.0.1.2 nvidia-nvjpeg==13.0.1.86 nvidia-nvvm==13.0.88 \
  nvidia-nccl-cu13==2.28.9 nvidia-cufile==1.15.1.6 nvidia-cusparselt-cu13==0.8.1
CUDASHIM_TEST_HEADERS=$(maintain/abi/run test-headers)
export CUDASHIM_TEST_HEADERS
