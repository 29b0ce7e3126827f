"""Fits a line by gradient descent, on a stand-in framework that was built for CUDA 9.0.

scripts/demo builds that framework and runs this program with and without cudashim.

    python3 train.py FOLDER            train; the import needs libcublas.so.9.0
    python3 train.py FOLDER --compile  compile a kernel first; that needs ptxas
"""

import argparse
import ctypes
import sys
import tempfile
from pathlib import Path

KERNEL = """\
.version 6.0
.target sm_70
.address_size 64
.visible .entry step() { ret; }
"""


def multiply(
    framework: ctypes.CDLL, columns: "list[list[float]]", vector: "list[float]", transpose: bool
) -> "list[float]":
    rows = len(columns[0])
    matrix = (ctypes.c_float * (rows * len(columns)))(*(x for column in columns for x in column))
    given = (ctypes.c_float * len(vector))(*vector)
    result = (ctypes.c_float * (len(columns) if transpose else rows))()
    status = framework.framework_multiply(transpose, rows, len(columns), matrix, given, result)
    if status != 0:
        sys.exit(f"cuBLAS returned {status}")
    return list(result)


def compile_kernel(framework: ctypes.CDLL) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ptx, cubin = Path(folder, "step.ptx"), Path(folder, "step.cubin")
        ptx.write_text(KERNEL)
        if framework.framework_compile(bytes(ptx), bytes(cubin)) != 0:
            sys.exit("compilation failed")
    print("compiled a kernel")


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits y = 3x + 2 on a stand-in framework.")
    parser.add_argument("folder", type=Path, help="where _framework.so is")
    parser.add_argument("--compile", action="store_true", help="start ptxas first")
    options = parser.parse_args()
    try:
        framework = ctypes.CDLL(str(options.folder.resolve() / "_framework.so"))
    except OSError as error:
        sys.exit(f"ImportError: {error}")
    if options.compile:
        compile_kernel(framework)

    xs = [x / 4 for x in range(-4, 5)]
    inputs, wanted = [xs, [1.0] * len(xs)], [3 * x + 2 for x in xs]
    weights = [0.0, 0.0]
    for _ in range(100):
        guesses = multiply(framework, inputs, weights, transpose=False)
        errors = [guesses[i] - wanted[i] for i in range(len(xs))]
        slopes = multiply(framework, inputs, errors, transpose=True)
        weights = [weights[i] - 0.1 * slopes[i] for i in range(2)]
    print(f"trained: y = {weights[0]:.3f} x + {weights[1]:.3f}")


if __name__ == "__main__":
    main()
