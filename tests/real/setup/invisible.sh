# The shim under other releases of glibc, under CPython's own tests, and with real cuDNN.
for release in 2.17 2.28 2.39; do
  conda_prefix "glibc-$release" --no-deps "sysroot_linux-64=$release"
done
python3 -c 'import test.test_posix' 2>/dev/null || scripts/install-packages libpython3-testsuite
wheels cudnn-9-wheel nvidia-cudnn-cu13
