# Broken environments for `cudashim fix`. Each case works on a copy, and downloads its own repair.
conda_prefix driver --no-deps cuda-compat-impl
wheels installers uv poetry
wheels jupyter ipykernel jupyter_client
wheels whisper torch==2.16.0 ctranslate2==4.4.0 'setuptools<80' pillow
conda_prefix torch-1.6 'pytorch=1.6.0=cuda101py36*'
rm -f "$CUDASHIM_REAL"/torch-1.6/lib/libcudart.so*
