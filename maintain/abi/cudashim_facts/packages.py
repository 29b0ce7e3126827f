"""Downloads a package with its registry's own client, and unpacks its headers."""

import functools
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import zstandard

from .model import FactsError

PLATFORMS = ["manylinux1", "manylinux2010", "manylinux2014"] + [
    f"manylinux_2_{glibc}" for glibc in range(5, 40)
]
TOOLKIT_PARTS = {
    *("cudart", "crt", "cccl", "profiler"),
    *("cublas", "cufft", "curand", "cusolver", "cusparse", "nvrtc", "nvjitlink"),
}
DEBIAN_MIRROR_QUERY = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"]

Members = Iterator[tuple[str, IO[bytes]]]


class Package(NamedTuple):
    registry: str
    name: str
    version: str

    @staticmethod
    def parse(text: str) -> "Package":
        match = re.fullmatch(r"(pypi|conda|debian):([\w./+-]+)=(\S+)", text)
        if not match:
            raise FactsError(
                f"'{text}' is not a package: write pypi:NAME=VERSION, "
                "conda:NAME=VERSION=BUILD or debian:SUITE/NAME=VERSION"
            )
        return Package(match[1], match[2], match[3])

    def __str__(self) -> str:
        return f"{self.registry}:{self.name}={self.version}"


def run(command: list[str], folder: Path) -> str:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    except OSError as error:
        raise FactsError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise FactsError(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def download_wheel(package: Package, folder: Path, checksum: str | None = None) -> Path:
    """A version can have a wheel for each of several platforms. The checksum picks one."""
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-cache-dir"]
    command += ["--only-binary=:all:", *(f"--platform={tag}_x86_64" for tag in PLATFORMS)]
    pin = f" --hash=sha256:{checksum}" if checksum else ""
    (folder / "wanted.txt").write_text(f"{package.name}=={package.version}{pin}\n")
    run([*command, "--requirement=wanted.txt"], folder)
    return next(folder.glob("*.whl"))


def download_conda(package: Package, folder: Path) -> Path:
    command = ["env", f"CONDA_PKGS_DIRS={folder}/pkgs", "micromamba", "create", "--yes", "--json"]
    command += ["--download-only", "--no-deps", "--override-channels", "-c", "conda-forge"]
    report = run([*command, "-p", f"{folder}/env", f"{package.name}={package.version}"], folder)
    return next(folder.rglob(json.loads(report)["actions"]["FETCH"][0]["fn"]))


def download_debian(package: Package, folder: Path) -> Path:
    """Uses the machine's mirror, but lists of its own, so the machine's stay as they are."""
    suite, _, name = package.name.partition("/")
    mirrors = run(["apt-get", *DEBIAN_MIRROR_QUERY], folder).split()
    mirror = next((uri for uri in mirrors if uri.endswith("/debian/")), None)
    if not mirror:
        raise FactsError(f"{package} needs a machine whose apt has a Debian mirror")
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (folder / "sources.list").write_text(f"deb [signed-by={keyring}] {mirror} {suite} non-free\n")
    (folder / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", f"-oDir::Etc::SourceList={folder}/sources.list", f"-oDir::Cache={folder}"]
    apt += ["-oDir::Etc::SourceParts=/dev/null", f"-oDir::State::Lists={folder}/lists"]
    run([*apt, "update"], folder)
    run([*apt, "download", f"{name}={package.version}"], folder)
    return next(folder.glob("*.deb"))


def tar_members(stream: IO[bytes]) -> Members:
    with tarfile.open(fileobj=stream, mode="r|*") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content


def members(archive: Path) -> Members:
    if archive.suffix == ".deb":
        command = ["dpkg-deb", "--fsys-tarfile", str(archive)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as dpkg:
            assert dpkg.stdout
            yield from tar_members(dpkg.stdout)
    elif archive.suffix == ".bz2":
        with archive.open("rb") as stream:
            yield from tar_members(stream)
    else:
        with zipfile.ZipFile(archive) as outer:
            for name in outer.namelist():
                if archive.suffix == ".conda" and name.startswith("pkg-"):
                    inner = zstandard.ZstdDecompressor().stream_reader(outer.open(name))
                    yield from tar_members(inner)
                elif not name.endswith("/"):
                    yield name, outer.open(name)


def exported_functions(library: Path) -> list[str]:
    listing = run(["nm", "--dynamic", "--defined-only", str(library.resolve())], Path.cwd())
    return re.findall(r"^\w+ [TWi] (\w+)", listing, re.MULTILINE)


def keep_exports(library: IO[bytes], path: Path) -> None:
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(library, copy)
        copy.flush()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(exported_functions(Path(copy.name))))


def kept_exports(destination: Path) -> dict[str, list[str]]:
    """The functions of each library that `unpack` was asked for."""
    return {path.name: path.read_text().split() for path in sorted(destination.glob(".exports/*"))}


def unpack(archive: Path, destination: Path, libraries: str) -> None:
    """Copies what lies below any include folder, and notes what the matching libraries export."""
    found = False
    for name, content in members(archive):
        parts = PurePosixPath(name).parts
        stem, is_library, _ = parts[-1].partition(".so")
        if is_library and re.fullmatch(libraries, stem) and "stubs" not in parts:
            keep_exports(content, destination / ".exports" / stem)
            found = True
        if "include" not in parts[:-1] or ".." in parts or name.endswith(".py"):
            continue
        path = destination.joinpath(*parts[parts.index("include") + 1 :])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.read())
        found = True
    if not found:
        raise FactsError(f"{archive.name} has no headers")


def receipt_of(package: Package, destination: Path) -> Path:
    return destination / ".packages" / str(package).replace("/", "_")


def holds_others(destination: Path, wanted: list[Package]) -> bool:
    receipts = {receipt_of(package, destination) for package in wanted}
    return not receipts.issuperset(destination.glob(".packages/*"))


def fetch(
    package: Package, destination: Path, expected: str | None = None, libraries: str = ""
) -> str:
    """Puts the package's headers in `destination`, once, and returns the package's SHA-256."""
    receipt = receipt_of(package, destination)
    if receipt.exists() and expected in (None, receipt.read_text()):
        return receipt.read_text()
    print(f"fetching {package}", file=sys.stderr)
    download: dict[str, Callable[[Package, Path], Path]] = {
        "pypi": functools.partial(download_wheel, checksum=expected),
        "conda": download_conda,
        "debian": download_debian,
    }
    if package.registry not in download:
        raise FactsError(f"{package} came from a folder: add it again with --folder")
    with tempfile.TemporaryDirectory() as scratch:
        archive = download[package.registry](package, Path(scratch))
        with archive.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        if expected not in (None, checksum):
            raise FactsError(f"{package} has the checksum {checksum}, not {expected}")
        unpack(archive, destination, libraries)
    receipt.parent.mkdir(exist_ok=True)
    receipt.write_text(checksum)
    return checksum


def toolkit_parts(metadata: str, product: str) -> list[Package]:
    """The wheels with headers among those that the cuda-toolkit meta-package pins."""
    pattern = r"Requires-Dist: ([\w-]+)\S*?[=>]=([\d.]*\d)\S*;.*extra == ['\"](\w+)['\"]"
    pins = re.findall(pattern, metadata)
    extras = {extra for _, _, extra in pins}
    wanted = TOOLKIT_PARTS if product == "cuda" else {product}
    # Before CUDA 13 the crt/ headers and NVVM are in the compiler's wheel.
    if wanted & {"crt", "nvvm"} - extras:
        wanted = wanted | {"nvcc"}
    return sorted({Package("pypi", name, pin) for name, pin, extra in pins if extra in wanted})


def toolkit(version: str, product: str) -> list[Package]:
    with tempfile.TemporaryDirectory() as scratch:
        wheel = download_wheel(Package("pypi", "cuda-toolkit", version), Path(scratch))
        metadata = next(file.read() for name, file in members(wheel) if name.endswith("/METADATA"))
    if not (parts := toolkit_parts(metadata.decode(), product)):
        raise FactsError(f"cuda-toolkit {version} has no {product}: add it with --packages")
    return parts
