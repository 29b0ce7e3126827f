"""Finds where a real library's exports differ from what its headers declare."""

import itertools
import re
from pathlib import Path

from .families import Family
from .model import Definitions

FUNCTION_KINDS = ("function", "undeclared", "unexported")


def find_library(family: Family, folders: list[Path]) -> Path | None:
    found = (path for folder in folders for path in sorted(folder.glob(f"lib{family.name}.so.*")))
    return next(found, None)


def compare_exports(family: Family, names: list[str], headers: Definitions) -> Definitions:
    declared = {name for kind, name in headers if kind == "function"}
    exported = {name for name in names if re.match(family.symbols, name)}
    undeclared = {("undeclared", name): "" for name in exported - declared}
    return undeclared | {("unexported", name): "" for name in declared - exported}


def by_file(definitions: Definitions, exports: dict[str, list[str]]) -> Definitions:
    """Gives each function to the libraries that export it, as in function:libnppig.

    A function that none of them exports is left out.
    """
    result = {key: rest for key, rest in definitions.items() if key[0] not in FUNCTION_KINDS}
    for library, names in exports.items():
        for kind, name in itertools.product(FUNCTION_KINDS, names):
            if (kind, name) in definitions:
                result[f"{kind}:{library}", name] = definitions[kind, name]
    return result
