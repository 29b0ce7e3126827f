import os
import re
import subprocess

from checks import check_files

# A program is repaired as it starts. The loader says which libraries it has initialised.
done = subprocess.run(
    ["llama-cli", "--list-devices"],
    env={**os.environ, "LD_DEBUG": "files"},
    stdout=subprocess.PIPE,
    stderr=subprocess.STDOUT,
    text=True,
)
print(*(line for line in done.stdout.splitlines() if not re.match(r" *\d+:\s", line)), sep="\n")
assert done.returncode == 0 and "ggml_cuda_init" in done.stdout
files = {os.path.realpath(path) for path in re.findall(r"calling init: (/.*)", done.stdout)}
check_files(files, "libggml-cuda libcudart libcublas.so libcublasLt.so")
