# The GPU bundle, and CUDA 13 as NVIDIA's wheels install it.
scripts/gpu-bundle
conda_prefix driver --no-deps cuda-compat-impl
wheels cuda-13-wheels --no-deps nvidia-cuda-runtime==13.0.96 nvidia-cuda-{crt,nvcc,nvrtc}==13.0.88 \
  nvidia-nvjitlink==13.0.88 nvidia-cublas==13.1.0.3 nvidia-cudnn-cu13==9.19.0.56 nvidia-cufft==12.0.0.61 \
  nvidia-curand==10.4.0.35 nvidia-cusolver==12.0.4.66 nvidia-cusparse==12.6.3.3 \
  nvidia-nccl-cu13==2.28.9 nvidia-npp==13.0.3.3 nvidia-nvjpeg==13.0.4.44
