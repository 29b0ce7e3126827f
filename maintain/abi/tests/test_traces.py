from pathlib import Path

import pytest

from cudashim_facts.families import Family, Unit
from cudashim_facts.headers import read_family
from cudashim_facts.model import Definitions, FactsError

TRACER = Family("cupti", "cupti", "cupti", (Unit(("cupti.h",)),), traces=True)
RECORDS = """
    typedef struct { int a; } CUpti_ActivityKernel2;
    typedef struct { int a, b; } CUpti_ActivityKernel10;
    typedef struct { char a; } CUpti_ActivityMemory;
    typedef struct { short a; } CUpti_ActivityMemory2;
    typedef struct { long a; } CUpti_ActivityMemory3;
"""


def read(folder: Path, kinds: str = "KIND_INVALID", more: str = "") -> Definitions:
    code = f"typedef enum {{\n{kinds}\n}} CUpti_ActivityKind;\n{RECORDS}\n{more}"
    (folder / "cupti.h").write_text(code)
    return read_family(TRACER, [folder])


def test_a_kind_gets_the_newest_form_of_the_record_in_its_comment(tmp_path: Path) -> None:
    found = read(
        tmp_path,
        """
        /** See CUpti_ActivityKernel2. */
        KIND_KERNEL,
        /** See CUpti_ActivityMemory. */
        KIND_MEMORY,
        /** See CUpti_ActivityMemory2. */
        KIND_MEMORY2,
        KIND_COUNT
        """,
    )
    assert {name: rest for (_, name), rest in found.items() if name.startswith("KIND")} == {
        "KIND_KERNEL": "8 record:0:CUpti_ActivityKernel10",
        "KIND_MEMORY": "1 record:0:CUpti_ActivityMemory",
        "KIND_MEMORY2": "8 record:0:CUpti_ActivityMemory3",
    }
    assert found["struct", "CUpti_ActivityKernel10"] == "8 a:0:i32 b:4:i32"


def test_a_kind_without_a_record_is_not_guessed(tmp_path: Path) -> None:
    with pytest.raises(FactsError, match="KIND_NEW names no record"):
        read(tmp_path, "/** Something new. */\nKIND_NEW")


def test_callbacks_have_ids_data_and_arguments(tmp_path: Path) -> None:
    found = read(
        tmp_path,
        more="""
        typedef enum {
            T_CBID_cuA = 1, T_CBID_cuda2, T_CBID_cuB = 33, T_CBID_SIZE
        } CUpti_driver_api_trace_cbid;
        typedef struct { const void* functionParams; } CUpti_CallbackData;
        typedef struct { float* to; struct { int x, y, z; } grid; } cuA_params;
        """,
    )
    assert found["enum", "CUpti_driver_api_trace_cbid.0"] == "4 cuA=1"
    assert found["enum", "CUpti_driver_api_trace_cbid.32"] == "4 cuB=33"
    assert found["struct", "CUpti_CallbackData"] == "8 functionParams:0:&void"
    assert found["struct", "cuA_params"] == "24 arg1:0:u64 arg2:8:[12]u8"
