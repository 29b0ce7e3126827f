"""What CUPTI hands a program behind void* or a base struct: records, ids and arguments."""

import re

from clang.cindex import Cursor, CursorKind, Type

from .describe import Describer
from .model import Definitions, FactsError

# Callback ids are stored in pieces of this many values, so that releases can share most lines.
IDS_IN_A_PIECE = 32
# End markers, and ids that are held for a function without a public name.
NO_FUNCTION = r"(NVTX_)?(SIZE|FORCE_INT)|(cuda|reserved)\d+(_v\d+)?"
CALLBACK_DATA = r"CUpti_(CallbackId\w+|(Callback|\w*Resource|Synchronize|Graph|Nvtx|State)Data)"


def callback_ids(name: str, enum: Type) -> Definitions:
    """Each id goes by the function that it stands for."""
    pieces: Definitions = {}
    for child in enum.get_declaration().get_children():
        function = child.spelling.partition("_CBID_")[2]
        if not re.fullmatch(NO_FUNCTION, function):
            key = "enum", f"{name}.{child.enum_value // IDS_IN_A_PIECE * IDS_IN_A_PIECE}"
            pieces[key] = f"{pieces.get(key, enum.get_size())} {function}={child.enum_value}"
    return pieces


def arguments(record: Type) -> str:
    """Only the place and size of each: the rest is up to the runtime or the driver."""
    words = [str(record.get_size())]
    for number, field in enumerate(record.get_fields(), 1):
        size = field.type.get_size()
        shape = f"u{size * 8}" if size in (1, 2, 4, 8) else f"[{size}]u8"
        words.append(f"arg{number}:{field.get_field_offsetof() // 8}:{shape}")
    return " ".join(words)


def split_number(record: str) -> tuple[str, int]:
    stem = record.rstrip("0123456789")
    return stem, int(record[len(stem) :] or 1)


def records_of_kinds(types: dict[str, Type]) -> dict[str, str]:
    """The comment on each kind names its record.

    A comment can lag behind, so the record's newest form counts. The exception is a first form
    whose later forms have a kind of their own, as with MEMORY and MEMORY2.
    """
    named = {}
    for kind in types["CUpti_ActivityKind"].get_declaration().get_children():
        mentioned = re.findall(r"CUpti_Activity\w+", kind.raw_comment or "")
        if not kind.spelling.endswith(("_INVALID", "_COUNT", "_FORCE_INT")):
            if not mentioned or mentioned[0] not in types:
                raise FactsError(f"the comment on {kind.spelling} names no record")
            named[kind.spelling] = mentioned[0]
    records = {}
    for name, record in named.items():
        stem, _ = split_number(record)
        forms = sorted((each for each in types if split_number(each)[0] == stem), key=split_number)
        is_apart = record == stem and any(later in named.values() for later in forms[1:])
        records[name] = record if is_apart else forms[-1]
    return records


def describe_traces(cursors: list[Cursor], describer: Describer) -> None:
    types = {
        cursor.spelling: cursor.underlying_typedef_type.get_canonical()
        for cursor in cursors
        if cursor.kind == CursorKind.TYPEDEF_DECL
    }
    # The driver numbers these, whatever CUPTI's release is. Their values would fill 100 kB.
    describer.definitions["enum", "CUdevice_attribute_enum"] = "4"
    for name, meant in types.items():
        if re.fullmatch(r"(cu|nvtx)\w+_params", name):
            describer.definitions["struct", name] = arguments(meant)
        elif name.endswith("_api_trace_cbid"):
            describer.definitions |= callback_ids(name, meant)
        elif re.fullmatch(CALLBACK_DATA, name):
            describer.type(meant, name)
    for kind, record in records_of_kinds(types).items():
        held = describer.type(types[record], record)
        describer.definitions["struct", kind] = f"{types[record].get_size()} record:0:{held}"
