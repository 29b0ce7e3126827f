"""Finds the weakest rule under which real packages load on another CUDA, for docs/matrix.md."""

from __future__ import annotations

import argparse
import fnmatch
import subprocess
import sys
from pathlib import Path

import page
from downloads import DRIVER, HOME, PYTHON, delete_downloads
from environment import CUDASHIM, installed, without_own_cuda
from ladder import climb
from rows import PACKAGES, ROWS, Row

ABOUT = f"""Downloads go to {HOME}/downloads, and each attempt's output and records stay in
{HOME}/logs/ROW. CUDASHIM_REAL moves both."""


def measure(row: Row, cudashim: Path) -> None:
    with installed(row, cudashim) as environment:
        result = climb(environment)
    line = page.line_of(row, result)
    print(line, flush=True)
    if cudashim == CUDASHIM:
        page.write(row, line)


def check_job(row: Row, cudashim: Path) -> None:
    """A job that cannot load on its own CUDA would blame cudashim for its own fault."""
    with installed(row, cudashim) as environment:
        attempt = environment.attempt("try")  # CUPTI 11 has a new soname in each minor.
    if not attempt.loaded:
        raise RuntimeError("the job does not load on its own CUDA:\n" + attempt.output)


def shell(row: Row, cudashim: Path, command: str) -> None:
    with installed(row, cudashim) as environment:
        status = environment.shell(command)
    if status:
        raise RuntimeError(f"the command ended with status {status}")


def main() -> int:
    parser = argparse.ArgumentParser("tests/real/matrix/run", description=__doc__, epilog=ABOUT)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a name or a glob; by default all")
    parser.add_argument("--keep", action="store_true", help="keep the downloads for a later run")
    parser.add_argument(
        "--cudashim", metavar="PATH", default=CUDASHIM, help="try another build; the page stays"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="print the names of the rows")
    mode.add_argument(
        "--own", action="store_true", help="check that each job loads on its own CUDA major"
    )
    mode.add_argument(
        "--shell", metavar="COMMAND", help="run this in the row's environment; $JOB is the job"
    )
    options = parser.parse_args()

    known = [Row(p, p.major, p.cudnn) for p in PACKAGES] if options.own else ROWS
    rows = [] if options.rows else list(known)
    for pattern in options.rows:
        matches = [row for row in known if fnmatch.fnmatchcase(row.name, pattern)]
        if not matches:
            parser.error(f"there is no row {pattern}: {', '.join(row.name for row in known)}")
        rows += [row for row in matches if row not in rows]
    if options.list:
        print(*(row.name for row in rows), sep="\n")
        return 0
    cudashim = Path(options.cudashim).absolute()
    if not cudashim.exists():
        parser.error(f"there is no {cudashim}; build it first: scripts/build product")
    if subprocess.call(without_own_cuda(["true"])):
        parser.error("to hide this machine's CUDA from the jobs, `unshare --mount` must work")

    failed = []
    for row, following in zip(rows, [*rows[1:], None]):
        print(row.name, flush=True)
        try:
            if options.shell:
                shell(row, cudashim, options.shell)
            elif options.own:
                check_job(row, cudashim)
            else:
                measure(row, cudashim)
        except (RuntimeError, subprocess.SubprocessError) as error:
            print(f"{row.name}: {error}", file=sys.stderr, flush=True)
            failed.append(row.name)
        finally:
            if not options.keep:
                delete_downloads(
                    but_for=[PYTHON, DRIVER, *following.downloads] if following else []
                )
    if failed:
        print("No result for:", *failed, file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
