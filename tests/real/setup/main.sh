# The two failures that cudashim exists for, on the software that showed them.
conda_prefix cuda-9.2 --no-deps cudatoolkit=9.2
conda_prefix cuda-10.2 --no-deps cudatoolkit=10.2
conda_prefix cudnn-7 --no-deps cudnn=7.6.5.32=h5754881_1
conda_prefix ptxas --no-deps cuda-nvcc-tools=12.9
conda_prefix driver --no-deps cuda-compat-impl
conda_prefix stub --no-deps cuda-driver-dev_linux-64=12.9
conda_prefix tf-2.9 'tensorflow-base=2.9.1=cpu_py310*'

conda_prefix torch-1.6 'pytorch=1.6.0=cuda101py36*'
rm -f "$CUDASHIM_REAL"/torch-1.6/lib/libcudart.so*

conda_prefix tf-1.8 python=3.6 pip
[ -d "$CUDASHIM_REAL/tf-1.8/lib/python3.6/site-packages/tensorflow" ] ||
  "$CUDASHIM_REAL/tf-1.8/bin/pip" install -q --prefer-binary \
    tensorflow-gpu==1.8.0 'protobuf<3.20' 'numpy<1.17' 'grpcio<1.40'
