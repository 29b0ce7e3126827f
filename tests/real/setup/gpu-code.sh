# Two releases of cuobjdump, since each aborts on some files. The cases read what the other groups have installed.
conda_prefix cuobjdump-13 --no-deps cuda-cuobjdump=13.2
conda_prefix cuobjdump-12 --no-deps cuda-cuobjdump=12.1
wheels oracle-13 --no-deps nvidia-cuda-runtime==13.0.96 nvidia-cuda-{nvrtc,crt}==13.0.88 nvidia-cublas==13.1.0.3
