"""The command line: add a release or its exports, regenerate, or fetch the tests' headers."""

import argparse
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from . import packages, store
from .exports import by_file, compare_exports, find_library
from .families import FAMILIES, Family
from .headers import read_family
from .model import Definitions, FactsError, Kit
from .packages import Package

FACTS = Path(__file__).resolve().parents[3] / "tools/abi/facts"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cudashim-headers"
# The packages with the runtime's headers, and the kits that tests/abi compiles against.
RUNTIME_PACKAGES = r"nvidia-cuda-(runtime|nvcc|crt)|bullseye/nvidia-cuda-dev"
TEST_KITS = ("cuda-11.8", "cuda-12.9", "cuda-13.0")
OTHER_TEST_KITS = (
    *("cupti-12.4", "cupti-13.0", "nccl-2.21", "npp-12.4", "nvjpeg-12.4", "nvtx-1.0"),
    *("nvvm-12.9", "cufile-1.13", "cusparseLt-0.6"),
)
# Other products' headers include the runtime's, but reach only its handles: any release will do.
# Only the structs that hold the arguments of the runtime's calls need their own release.
ANY_RUNTIME = "cuda-12.9"


def families_of(kit: Kit) -> list[Family]:
    return [family for family in FAMILIES if family.product == kit.product]


def libraries_of(kit: Kit) -> str:
    return "|".join(family.libraries for family in families_of(kit) if family.libraries)


def with_version(family: Family, found: Definitions, used: Collection[Package]) -> Definitions:
    """An installed wheel is known by its package's version, which its headers need not state."""
    own = [each for each in used if re.fullmatch(rf"{family.wheel}(-cu\d+)?", each.name)]
    if not family.version_macros or not own:
        return found
    others = {key: rest for key, rest in found.items() if key[0] != "version"}
    return others | {("version", own[0].version): ""}


class Workspace:
    def __init__(self, facts: Path, cache: Path) -> None:
        self.facts = facts
        self.cache = cache
        self.sources = store.read_sources(facts / "sources.txt")

    def fetch(self, kit: Kit, names: str = "") -> Path:
        for package, checksum in self.sources.get(kit, {}).items():
            if re.match(names, package.name):
                packages.fetch(package, self.cache / str(kit), checksum, libraries_of(kit))
        return self.cache / str(kit)

    def fetch_included(self, kit: Kit) -> list[Path]:
        """The folders with the toolkit's headers that the kit's own include."""
        if kit.product == "cuda":
            return []
        family = families_of(kit)[0]
        toolkit = Kit("cuda", kit.release) if family.traces else Kit.parse(ANY_RUNTIME)
        return [self.fetch(toolkit, "|".join([RUNTIME_PACKAGES, *family.includes]))]

    def generate(self, kit: Kit, folder: Path, used: Collection[Package] = ()) -> None:
        folders, families = [folder, *self.fetch_included(kit)], families_of(kit)
        found = {family.name: read_family(family, folders) for family in families}
        if not any(found.values()):
            raise FactsError(f"{folder} has no header of {kit.product}")
        exports = packages.kept_exports(folder)
        if not exports and any(family.has_parts for family in families):
            raise FactsError(f"{kit} needs its libraries too: add it with --packages")
        for family in families:
            if not (headers := found[family.name]):
                continue
            exported = [name for names in exports.values() for name in names]
            differences = compare_exports(family, exported, headers)
            if family.has_parts:
                headers, differences = by_file(headers, exports), by_file(differences, exports)
            self.replace(f"{family.name}.txt", kit, with_version(family, headers, used))
            if exports:
                self.replace(f"exports/{family.name}.txt", kit, differences)
        print(f"{kit}: {' '.join(name for name in found if found[name])}")

    def replace(self, file: str, kit: Kit, definitions: Definitions) -> None:
        path = self.facts / file
        path.parent.mkdir(exist_ok=True)
        store.write_history(path, store.read_history(path) | {kit.release: definitions})

    def add_packages(self, kit: Kit, wanted: list[Package]) -> None:
        folder = self.cache / str(kit)
        # Headers of an earlier patch release must not mix with these.
        if packages.holds_others(folder, wanted):
            shutil.rmtree(folder)
        checksums = {
            package: packages.fetch(package, folder, None, libraries_of(kit)) for package in wanted
        }
        self.generate(kit, folder, wanted)
        self.record(kit, checksums)

    def add_folder(self, kit: Kit, folder: Path) -> None:
        self.generate(kit, folder)
        checksum = hashlib.sha256()
        for header in sorted(folder.rglob("*.h")):
            checksum.update(header.read_bytes())
        self.record(kit, {Package("folder", "headers", str(kit.release)): checksum.hexdigest()})

    def add_exports(self, kit: Kit, folders: list[Path]) -> None:
        families = [family for family in families_of(kit) if not family.libraries]
        found = [(family, path) for family in families if (path := find_library(family, folders))]
        if not found:
            raise FactsError(f"{folders[0]} has no library of {kit.product}")
        for family, library in found:
            headers = store.read_history(self.facts / f"{family.name}.txt").get(kit.release)
            if not headers:
                raise FactsError(f"{family.name} has no facts for {kit}: add its headers first")
            differences = compare_exports(family, packages.exported_functions(library), headers)
            self.replace(f"exports/{family.name}.txt", kit, differences)
        print(f"{kit}: {' '.join(family.name for family, _ in found)}")

    def record(self, kit: Kit, checksums: dict[Package, str]) -> None:
        self.sources[kit] = checksums
        store.write_sources(self.facts / "sources.txt", self.sources)


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="maintain/abi/run", description=__doc__)
    parser.add_argument("--facts", type=Path, default=FACTS, help="the facts folder")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where headers are kept")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("add", help="add or replace a release")
    add.add_argument("kit", help="such as cuda-12.4, cupti-12.4 or cudnn-9.1")
    origin = add.add_mutually_exclusive_group(required=True)
    origin.add_argument("--toolkit", metavar="VERSION", help="the wheels that cuda-toolkit pins")
    origin.add_argument("--packages", nargs="+", metavar="REGISTRY:NAME=VERSION")
    origin.add_argument("--folder", type=Path, help="an include folder")
    regenerate = commands.add_parser("regenerate", help="read the recorded packages again")
    regenerate.add_argument("kits", nargs="*", help="by default, all")
    exports = commands.add_parser("exports", help="compare real libraries with their headers")
    exports.add_argument("kit", help="a release that was added before")
    exports.add_argument("folders", nargs="+", type=Path, help="where its libraries are")
    commands.add_parser("test-headers", help="fetch what the tests need, and print the cache")
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    options = parse_arguments(arguments)
    try:
        workspace = Workspace(options.facts, options.cache.resolve())
        if options.command == "test-headers":
            for name in TEST_KITS:
                workspace.fetch(Kit.parse(name), RUNTIME_PACKAGES)
            for name in OTHER_TEST_KITS:
                workspace.fetch(Kit.parse(name))
                workspace.fetch_included(Kit.parse(name))
            print(workspace.cache)
        elif options.command == "regenerate":
            for kit in [Kit.parse(name) for name in options.kits] or workspace.sources:
                workspace.generate(kit, workspace.fetch(kit), workspace.sources.get(kit, {}))
        elif options.command == "exports":
            workspace.add_exports(Kit.parse(options.kit), options.folders)
        elif options.folder:
            workspace.add_folder(Kit.parse(options.kit), options.folder)
        elif options.toolkit:
            kit = Kit.parse(options.kit)
            workspace.add_packages(kit, packages.toolkit(options.toolkit, kit.product))
        else:
            wanted = [Package.parse(text) for text in options.packages]
            workspace.add_packages(Kit.parse(options.kit), wanted)
    except FactsError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
