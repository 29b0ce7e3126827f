# Real launchers, Jupyter and a browser. The Slurm case needs root, and is skipped without it.
conda_prefix cuda-9.2 --no-deps cudatoolkit=9.2
conda_prefix openmpi openmpi
wheels jupyter ipykernel jupyter_client
scripts/install-packages chromium iproute2 libhwloc15 libnuma1

# Debian's Slurm is unpacked and not installed, which would add users and start daemons.
unpack_slurm() (
  mkdir "$CUDASHIM_REAL/slurm" && cd "$CUDASHIM_REAL/slurm" || exit
  apt-get download -qq slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge libmunge2
  for package in *.deb; do
    dpkg -x "$package" . && rm "$package"
  done
)
once slurm unpack_slurm

# shellcheck source=/dev/null
. tests/real/setup/frameworks.sh
