"""One row's conda environment, and commands that run in it as a user's would."""

from __future__ import annotations

import glob
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from downloads import DRIVER, HOME, PYTHON, SITE_PACKAGES, STORE, locked
from rows import Row

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[2]
CUDASHIM = REPOSITORY / "build/bin/cudashim"
TIME_LIMIT = 600

Record = dict[str, Any]


@dataclass(frozen=True)
class Attempt:
    rules: str | None  # None: without the shim.
    status: int
    output: str
    records: list[Record]

    def all(self, event: str) -> list[Record]:
        return [record for record in self.records if record["event"] == event]

    @property
    def loaded(self) -> bool:
        return self.status == 0 and "\nLOADED\n" in "\n" + self.output


def without_own_cuda(command: list[str]) -> list[str]:
    """Hides the machine's toolkits and its loader cache, from this command only."""
    patterns = ("/usr/local/cuda*", "/opt/cuda*", "/opt/nvidia", "/usr/lib/cuda")
    folders = {os.path.realpath(path) for pattern in patterns for path in glob.glob(pattern)}
    script = """set -e
        mount --bind /dev/null /etc/ld.so.cache
        while [ "$1" != -- ]; do mount -t tmpfs hidden "$1"; shift; done
        shift; exec "$@" """
    hidden = sorted(filter(os.path.isdir, folders))
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    return [*unshare, "sh", "-c", script, "sh", *hidden, "--", *command]


class Environment:
    def __init__(self, row: Row, folder: Path, cudashim: Path) -> None:
        self.cudashim = cudashim
        self.prefix = folder / "env"
        self.home = folder / "home"
        self.logs = HOME / "logs" / row.name
        self.attempt_count = 0
        self.job = [str(self.prefix / "bin/python"), str(HERE / f"jobs/load_{row.package.job}.py")]
        self.variables = {
            "PATH": f"{self.prefix}/bin:{cudashim.parent}:/usr/bin:/bin",
            "HOME": str(self.home),
            "CONDA_PREFIX": str(self.prefix),
            "LD_LIBRARY_PATH": str(DRIVER.fetch() / "cuda-compat"),
            "PYTHONPYCACHEPREFIX": str(STORE / "bytecode"),
        }
        self.home.mkdir(parents=True)
        self.prefix.mkdir()
        for download in [PYTHON, *row.downloads]:
            place = self.prefix if download.is_conda else self.prefix / SITE_PACKAGES
            source = f"{download.fetch()}/."
            subprocess.run(["cp", "-al", "--remove-destination", source, place], check=True)

    def attempt(self, rules: str | None) -> Attempt:
        if not self.attempt_count:
            shutil.rmtree(self.logs, ignore_errors=True)
            self.logs.mkdir(parents=True)
        log = self.logs / f"{self.attempt_count}.json"
        log.write_text("")
        self.attempt_count += 1
        shim = [] if rules is None else [str(self.cudashim), "run", "--redirect", rules, "--"]
        done = subprocess.run(
            without_own_cuda([*shim, *self.job]),
            env={**self.variables, "CUDASHIM_LOG_FILE": str(log), "CUDASHIM_LOG_FORMAT": "json"},
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT,
        )
        summary = f"rules: {rules or 'no shim'}\nexit status: {done.returncode}\n"
        log.with_suffix(".txt").write_text(summary + done.stdout)
        records = [json.loads(line) for line in log.read_text().splitlines()]
        return Attempt(rules, done.returncode, done.stdout, records)

    def shell(self, command: str) -> int:
        variables = {**self.variables, "JOB": " ".join(self.job)}
        return subprocess.call(
            without_own_cuda(["sh", "-c", command]), env=variables, cwd=self.home
        )


@contextmanager
def installed(row: Row, cudashim: Path) -> Iterator[Environment]:
    # A package always gets the same path, so that Python's kept bytecode fits.
    folder = HOME / "running" / row.package.name
    with locked(Path(f"{folder}.lock")):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield Environment(row, folder, cudashim)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
