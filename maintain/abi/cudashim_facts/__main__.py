"""The command line: add a release or its exports, regenerate, or fetch the tests' headers."""

import argparse
import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

from . import packages, store
from .exports import compare_exports, find_library
from .families import FAMILIES
from .headers import read_family
from .model import FactsError, Kit
from .packages import Package

FACTS = Path(__file__).resolve().parents[3] / "tools/abi/facts"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cudashim-headers"
# The packages with the runtime's headers, and the kits that tests/abi compiles against.
RUNTIME_PACKAGES = r"nvidia-cuda-(runtime|nvcc|crt)"
TEST_KITS = ("cuda-11.8", "cuda-12.9", "cuda-13.0")
# Other products' headers include the runtime's, but reach only its handles: any release will do.
ANY_RUNTIME = "cuda-12.9"


class Workspace:
    def __init__(self, facts: Path, cache: Path) -> None:
        self.facts = facts
        self.cache = cache
        self.sources = store.read_sources(facts / "sources.txt")

    def fetch(self, kit: Kit, names: str = "") -> Path:
        for package, checksum in self.sources.get(kit, {}).items():
            if re.match(names, package.name):
                packages.fetch(package, self.cache / str(kit), checksum)
        return self.cache / str(kit)

    def generate(self, kit: Kit, folder: Path) -> None:
        folders = [folder]
        if kit.product != "cuda":
            folders.append(self.fetch(Kit.parse(ANY_RUNTIME), RUNTIME_PACKAGES))
        families = [family for family in FAMILIES if family.product == kit.product]
        found = {family.name: read_family(family, folders) for family in families}
        if not any(found.values()):
            raise FactsError(f"{folder} has no header of {kit.product}")
        for name, definitions in found.items():
            if definitions:
                history = store.read_history(self.facts / f"{name}.txt")
                history[kit.release] = definitions
                store.write_history(self.facts / f"{name}.txt", history)
        print(f"{kit}: {' '.join(name for name in found if found[name])}")

    def add_packages(self, kit: Kit, wanted: list[Package]) -> None:
        folder = self.cache / str(kit)
        # Headers of an earlier patch release must not mix with these.
        if packages.holds_others(folder, wanted):
            shutil.rmtree(folder)
        checksums = {package: packages.fetch(package, folder) for package in wanted}
        self.generate(kit, folder)
        self.record(kit, checksums)

    def add_folder(self, kit: Kit, folder: Path) -> None:
        self.generate(kit, folder)
        checksum = hashlib.sha256()
        for header in sorted(folder.rglob("*.h")):
            checksum.update(header.read_bytes())
        self.record(kit, {Package("folder", "headers", str(kit.release)): checksum.hexdigest()})

    def add_exports(self, kit: Kit, folders: list[Path]) -> None:
        families = [family for family in FAMILIES if family.product == kit.product]
        found = [(family, path) for family in families if (path := find_library(family, folders))]
        if not found:
            raise FactsError(f"{folders[0]} has no library of {kit.product}")
        for family, library in found:
            headers = store.read_history(self.facts / f"{family.name}.txt").get(kit.release)
            if not headers:
                raise FactsError(f"{family.name} has no facts for {kit}: add its headers first")
            path = self.facts / "exports" / f"{family.name}.txt"
            history = store.read_history(path)
            history[kit.release] = compare_exports(family, library, headers)
            path.parent.mkdir(exist_ok=True)
            store.write_history(path, history)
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
    add.add_argument("kit", help="such as cuda-12.4 or cudnn-9.1")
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
            print(workspace.cache)
        elif options.command == "regenerate":
            for kit in [Kit.parse(name) for name in options.kits] or workspace.sources:
                workspace.generate(kit, workspace.fetch(kit))
        elif options.command == "exports":
            workspace.add_exports(Kit.parse(options.kit), options.folders)
        elif options.folder:
            workspace.add_folder(Kit.parse(options.kit), options.folder)
        elif options.toolkit:
            workspace.add_packages(Kit.parse(options.kit), packages.toolkit(options.toolkit))
        else:
            wanted = [Package.parse(text) for text in options.packages]
            workspace.add_packages(Kit.parse(options.kit), wanted)
    except FactsError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
