# torchrun and Ray on several hosts. The job is built for cuBLAS 11, and the hosts have 12.4 or 12.9.
scripts/install-packages iproute2
wheels cublas-11.8 --no-deps nvidia-cublas-cu11==11.11.3.6
wheels cublas-12.4 --no-deps nvidia-cublas-cu12==12.4.5.8
wheels cublas-12.9 --no-deps nvidia-cublas-cu12==12.9.1.4
wheels ray ray

# shellcheck source=/dev/null
. tests/real/setup/frameworks.sh
