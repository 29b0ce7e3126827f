"""Reads one family's headers with libclang."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, LinkageKind, TranslationUnit

from .describe import Describer
from .families import Family, Unit
from .model import Definitions, FactsError
from .packages import run
from .traces import describe_traces

# They stand in for the headers of graphics and OpenCL, which the machine need not have.
SYSTEM_HEADERS = Path(__file__).parent / "system_headers"
# The machine may have these among its system headers, but of some other release.
NVIDIA_HEADER = r"(cu|nv|npp|nccl|generated_)\w*\.h"


@functools.cache
def compiler_headers() -> str:
    """The libclang wheel has no stddef.h."""
    return run(["cc", "-print-file-name=include"], Path.cwd()).strip()


def internal_prototypes(family: Family, folder: Path) -> str:
    pattern = rf'^extern\s+(?:"C")?([\w\s*]*?\s(?:{family.symbols})\w*\([^;{{]*?\));'
    prototypes = []
    for header in family.internal:
        if not (folder / header).exists():
            raise FactsError(f"{folder} lacks {header}: add the package that has it")
        text = (folder / header).read_text(errors="replace")
        prototypes += [match[1] for match in re.finditer(pattern, text, re.MULTILINE)]
    return "".join(f'extern "C" {prototype};\n' for prototype in prototypes)


def parse(family: Family, unit: Unit, folders: list[Path]) -> Cursor:
    """As C++, because some functions are declared for it alone."""
    present = [header for header in unit.headers if (folders[0] / header).exists()]
    code = "".join(f"#include <{header}>\n" for header in ["stdio.h", *present])
    code += internal_prototypes(family, folders[0])
    flags = ["-xc++", "-std=c++17", "-w", "--target=x86_64-linux-gnu"]
    flags += ["-isystem", compiler_headers(), *(f"-D{macro}" for macro in unit.macros)]
    flags += [f"-I{SYSTEM_HEADERS}"]
    flags += [f"-I{folder / below}" for folder in folders for below in (".", "cccl")]
    skip_bodies = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    parsed = Index.create().parse("unit.cc", flags, [("unit.cc", code)], skip_bodies)
    errors = [str(each) for each in parsed.diagnostics if each.severity >= Diagnostic.Error]
    if errors:
        raise FactsError("\n".join([f"{family.name} does not compile:", *errors[:5]]))
    for included in parsed.get_includes():
        path = Path(included.include.name)
        if re.match(NVIDIA_HEADER, path.name) and not any(map(path.is_relative_to, folders)):
            raise FactsError(f"{family.name} would read the machine's {path}: add its package")
    return parsed.cursor


def declarations(scope: Cursor) -> Iterator[Cursor]:
    for child in scope.get_children():
        if child.kind == CursorKind.LINKAGE_SPEC:
            yield from declarations(child)
        else:
            yield child


def exported_name(family: Family, function: Cursor) -> str:
    """The mangled name follows macros and asm labels, and sets C++ overloads apart."""
    if function.linkage == LinkageKind.EXTERNAL:
        return str(function.mangled_name)
    return str(function.spelling) if family.exports_inline else ""


def own_version(family: Family, folder: Path) -> Definitions:
    header = folder / (family.version_header or family.units[0].headers[0])
    if not family.version_macros or not header.exists():
        return {}
    pattern = rf"#define\s+{family.version_macros}(?:MAJOR|MINOR|PATCH|BUILD)\s+(\d+)"
    numbers = re.findall(pattern, header.read_text(errors="replace"))
    return {("version", ".".join(numbers)): ""} if numbers else {}


def read_family(family: Family, folders: list[Path]) -> Definitions:
    """Empty if the first folder lacks the family. The other folders serve its #include lines."""
    describer = Describer()
    for unit in family.units:
        if not (folders[0] / unit.headers[0]).exists():
            continue
        cursors = list(declarations(parse(family, unit, folders)))
        for cursor in cursors:
            if cursor.kind == CursorKind.FUNCTION_DECL:
                if re.match(family.symbols, name := exported_name(family, cursor)):
                    describer.function(cursor, name)
            elif cursor.kind == CursorKind.ENUM_DECL and re.match(family.symbols, cursor.spelling):
                # Attribute setters take enums behind void*, so no signature reaches those.
                describer.enum(cursor, cursor.spelling)
        if family.traces:
            describe_traces(cursors, describer)
        if family.is_renamed:
            break
    return describer.definitions | own_version(family, folders[0])
