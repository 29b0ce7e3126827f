# Current frameworks with NVIDIA's wheels. The wheels of cuDNN and NCCL for two CUDA majors own the
# same files, so each major has its own environment.
wheels frameworks torch 'jax[cuda13]' cupy-cuda13x bitsandbytes 'onnxruntime-gpu[cuda,cudnn]'
wheels frameworks-cuda12 'tensorflow[and-cuda]' ctranslate2
# vLLM pins its own PyTorch. torchcodec is linked to FFmpeg, and does not bring it.
wheels frameworks-vllm vllm torchvision torchaudio torchcodec
conda_prefix ffmpeg 'ffmpeg=7.*=lgpl*'
conda_prefix driver --no-deps cuda-compat-impl
conda_prefix stub --no-deps cuda-driver-dev_linux-64=12.9
