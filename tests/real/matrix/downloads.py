"""Downloads from PyPI and conda-forge. Each has a folder, and environments link to its files."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("CUDASHIM_REAL") or CACHE / "cudashim-real").resolve() / "matrix"
STORE = HOME / "downloads"
CONDA_CACHE = STORE / "conda-packages"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@dataclass(frozen=True)
class Download:
    is_conda: bool
    requirements: tuple[str, ...]
    with_dependencies: bool

    @property
    def folder(self) -> Path:
        return STORE / re.sub(r"[^\w.+]+", "-", "+".join(self.requirements))[:200]

    def fetch(self) -> Path:
        """Downloads it, unless the same request has already been completed."""
        if not self._is_complete():
            install = self._conda() if self.is_conda else self._pip()
            with locked(HOME / "downloads.lock"):
                if not self._is_complete():  # Another run may have held the lock for it.
                    self._download(install)
        return self.folder

    def _is_complete(self) -> bool:
        mark = self.folder / ".complete"
        return mark.exists() and mark.read_text() == repr(self)

    def _download(self, install: list[str]) -> None:
        alone = [] if self.with_dependencies else ["--no-deps"]
        print("  downloading", *self.requirements, flush=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        FETCHED.add(self)
        # Conda must not ask for a driver.
        conda = {"CONDA_OVERRIDE_CUDA": "13.0", "CONDA_PKGS_DIRS": str(CONDA_CACHE)}
        subprocess.run(
            [*install, *alone, *self.requirements], env={**os.environ, **conda}, check=True
        )
        (self.folder / ".complete").write_text(repr(self))
        if self.is_conda:
            delete_conda_archives()

    def _conda(self) -> list[str]:
        for name in ("micromamba", "mamba", "conda"):
            if shutil.which(name):
                options = "create -q -y --override-channels -c conda-forge -p"
                return [name, *options.split(), str(self.folder)]
        sys.exit("The matrix takes packages from conda-forge: install micromamba, mamba or conda.")

    def _pip(self) -> list[str]:
        options = (
            "-m pip install -q --no-cache-dir --no-compile --only-binary :all: "
            "--no-warn-conflicts --root-user-action ignore --target"
        )
        return [str(PYTHON.fetch() / "bin/python"), *options.split(), str(self.folder)]


def wheels(requirements: str, with_dependencies: bool = False) -> Download:
    return Download(False, tuple(requirements.split()), with_dependencies)


def conda(requirements: str, with_dependencies: bool = False) -> Download:
    return Download(True, tuple(requirements.split()), with_dependencies)


# The one Python that every row has wheels for. llama.cpp needs libcurl.
PYTHON = conda("python=3.11 pip libcurl", with_dependencies=True)
SITE_PACKAGES = "lib/python3.11/site-packages"
# NVIDIA's real user-mode driver. Without a kernel module it finds no GPU.
DRIVER = conda("cuda-compat-impl")


# What this run has downloaded. What an earlier run has kept is never deleted.
FETCHED: set[Download] = set()


def delete_conda_archives() -> None:
    """The index stays, for the next download."""
    for path in CONDA_CACHE.glob("*"):
        if not path.is_dir():
            path.unlink()
        elif path.name != "cache":
            shutil.rmtree(path)


def delete_downloads(but_for: Iterable[Download] = ()) -> None:
    for download in FETCHED - set(but_for):
        shutil.rmtree(download.folder, ignore_errors=True)
        FETCHED.remove(download)
