# The runtime and cuBLASLt at the end of two majors, and in a CUDA 13 whose descriptors have grown.
wheels adapters-11.8 --no-deps nvidia-cuda-{runtime,nvcc}-cu11==11.8.89 nvidia-cublas-cu11==11.11.3.6
wheels adapters-12.1 --no-deps nvidia-cuda-runtime-cu12==12.1.105
wheels adapters-12.9 --no-deps nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-nvcc-cu12==12.9.86 \
  nvidia-cublas-cu12==12.9.1.4
wheels adapters-13.2 --no-deps 'nvidia-cuda-'{runtime,crt}'==13.2.*' nvidia-cublas==13.4.3.11
wheels torchaudio-13 --no-deps torchaudio==2.11.1
conda_prefix driver --no-deps cuda-compat-impl
