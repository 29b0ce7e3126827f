"""Turns libclang's declarations into definitions: signatures, layouts and enum values."""

import re

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from .model import Definitions, FactsError

SIGNED = "CHAR_S SCHAR SHORT INT LONG LONGLONG WCHAR"
UNSIGNED = "BOOL CHAR_U UCHAR USHORT UINT ULONG ULONGLONG"
SCALARS = {
    kind: letter
    for letter, kinds in (("i", SIGNED), ("u", UNSIGNED), ("f", "FLOAT DOUBLE"))
    for kind in kinds.split()
}


def type_name(declaration: Cursor, place: str) -> str:
    """A type without a name is called after the place that uses it."""
    name: str = declaration.type.get_canonical().spelling
    return name.replace("::", ".") if re.fullmatch(r"[\w:]+", name) else place


class Describer:
    def __init__(self) -> None:
        self.definitions: Definitions = {}
        self.open_records: list[str] = []

    def function(self, cursor: Cursor, name: str) -> None:
        if ("function", name) not in self.definitions:
            labels = [argument.spelling for argument in cursor.get_arguments()]
            self.definitions["function", name] = self.signature(cursor.type, name, labels)

    def signature(self, function: Type, name: str, labels: list[str]) -> str:
        function = function.get_canonical()
        words = [self.type(function.get_result(), f"{name}.result")]
        for index, argument in enumerate(function.argument_types()):
            label = labels[index] if labels and labels[index] else str(index + 1)
            words.append(f"{label}:{self.type(argument, f'{name}.{label}')}")
        if function.is_function_variadic():
            words.append("...:void")
        return " ".join(words)

    def type(self, written: Type, place: str) -> str:
        canonical = written.get_canonical()
        kind = canonical.kind
        if kind == TypeKind.VOID:
            return "void"
        if kind.name in SCALARS:
            return f"{SCALARS[kind.name]}{canonical.get_size() * 8}"
        if kind == TypeKind.POINTER:
            pointee = canonical.get_pointee()
            return ("&" if pointee.is_const_qualified() else "*") + self.type(pointee, place)
        if kind == TypeKind.CONSTANTARRAY:
            return f"[{canonical.element_count}]{self.type(canonical.element_type, place)}"
        if kind == TypeKind.INCOMPLETEARRAY:
            return f"[0]{self.type(canonical.element_type, place)}"
        if kind == TypeKind.ENUM:
            return self.enum(canonical.get_declaration(), place)
        if kind == TypeKind.RECORD:
            return self.record(canonical, place)
        if kind == TypeKind.FUNCTIONPROTO:
            self.definitions["callback", place] = self.signature(canonical, place, [])
            return place
        raise FactsError(f"{place} has the type {canonical.spelling}, which the facts cannot hold")

    def enum(self, declaration: Cursor, place: str) -> str:
        name = type_name(declaration, place)
        if ("enum", name) not in self.definitions:
            values = [
                f"{child.spelling}={child.enum_value}"
                for child in declaration.get_children()
                if child.kind == CursorKind.ENUM_CONSTANT_DECL
            ]
            self.definitions["enum", name] = " ".join([str(declaration.type.get_size()), *values])
        return name

    def record(self, record: Type, place: str) -> str:
        declaration = record.get_declaration()
        name = type_name(declaration, place)
        kind = "union" if declaration.kind == CursorKind.UNION_DECL else "struct"
        # A handle has no layout. A link to the struct being described adds nothing to it.
        if record.get_size() < 0 or self.open_records[-1:] == [name]:
            return "void"
        if name in self.open_records:
            raise FactsError(f"{name} reaches itself through another struct")
        if (kind, name) not in self.definitions:
            self.open_records.append(name)
            fields = [self.field(field, name) for field in record.get_fields()]
            self.open_records.pop()
            self.definitions[kind, name] = " ".join([str(record.get_size()), *fields])
        return name

    def field(self, field: Cursor, record: str) -> str:
        offset, bit = divmod(field.get_field_offsetof(), 8)
        label = field.spelling if field.spelling.isidentifier() else ""
        if field.is_bitfield():
            return f"{label}:{offset}:bits{bit}+{field.get_bitfield_width()}"
        place = f"{record}.{label or offset}"
        return f"{label}:{offset}:{self.type(field.type, place)}"
