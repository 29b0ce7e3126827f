from pathlib import Path

import pytest

from cudashim_facts.families import Family, Unit
from cudashim_facts.headers import read_family
from cudashim_facts.model import Definitions, FactsError

TOY = Family("toy", "cuda", r"(__)?toy", (Unit(("toy.h",)), Unit(("toy.h",), ("PER_THREAD",))))


def read(folder: Path, code: str, family: Family = TOY) -> Definitions:
    (folder / "toy.h").write_text(f'extern "C" {{\n{code}\n}}\n')
    return read_family(family, [folder])


def test_functions_go_by_their_exported_names(tmp_path: Path) -> None:
    found = read(
        tmp_path,
        """
        #define toyOpen toyOpen_v2
        #ifdef PER_THREAD
        #define toyWait toyWait_ptsz
        #endif
        int toyOpen(void);
        int toyWait(void);
        int toyOld(void) __asm__("toyOld_v3");
        int other(void);
        static inline int toyInline(void) { return 0; }
        extern "C++" int toyWait(float);
        """,
    )
    assert {name for _, name in found} == {"toyOpen_v2", "toyWait", "toyWait_ptsz", "toyOld_v3"}


def test_inline_wrappers_count_where_the_library_exports_them(tmp_path: Path) -> None:
    code = "static inline int toyInline(long n) { return 0; }"
    found = read(tmp_path, code, TOY._replace(exports_inline=True))
    assert found == {("function", "toyInline"): "i32 n:i64"}


def test_typedefs_arrays_and_handles_reduce_to_what_is_passed(tmp_path: Path) -> None:
    found = read(
        tmp_path,
        """
        typedef struct Hidden* handle;
        typedef unsigned long count;
        void toyRun(handle h, const float rows[], count, double* const* out, ...);
        """,
    )
    assert found["function", "toyRun"] == "void h:*void rows:&f32 3:u64 out:&*f64 ...:void"


def test_a_function_reaches_structs_unions_enums_and_callbacks(tmp_path: Path) -> None:
    found = read(
        tmp_path,
        """
        typedef enum { OFF, ON = 5, BAD = -1 } mode;
        struct event { char tag; unsigned flag : 3; union { int id; mode m[2]; }; event* next; };
        struct unused { int x; };
        int toyWatch(void (*notify)(const event*));
        """,
    )
    assert found == {
        ("function", "toyWatch"): "i32 notify:*toyWatch.notify",
        ("callback", "toyWatch.notify"): "void 1:&event",
        ("struct", "event"): "24 tag:0:i8 flag:1:bits0+3 :4:event.4 next:16:*void",
        ("union", "event.4"): "8 id:0:i32 m:0:[2]mode",
        ("enum", "mode"): "4 OFF=0 ON=5 BAD=-1",
    }


def test_the_familys_own_enums_are_kept_though_nothing_reaches_them(tmp_path: Path) -> None:
    found = read(tmp_path, "typedef enum { A = 2 } toyEpilogue; enum other { B };")
    assert found == {("enum", "toyEpilogue"): "4 A=2"}


def test_a_familys_own_version_is_read_from_its_macros(tmp_path: Path) -> None:
    code = "#define TOY_VER_MAJOR 12\n#define TOY_VER_MINOR 3\n#define TOY_VER_OTHER 9"
    found = read(tmp_path, code, TOY._replace(version_macros="TOY_VER_"))
    assert found == {("version", "12.3"): ""}


def test_prototypes_are_cut_from_a_header_that_does_not_compile(tmp_path: Path) -> None:
    (tmp_path / "inner.h").write_text("#error\nextern void** __toyRegister(\n  void* image\n);\n")
    found = read(tmp_path, "", TOY._replace(internal=("inner.h",)))
    assert found == {("function", "__toyRegister"): "**void image:*void"}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("int toyRun(missing_t x);", "does not compile"),
        ("int toyRun(long double x);", "cannot hold"),
        ("struct a; struct b { a* p; }; struct a { b* p; }; int toyRun(a*);", "reaches itself"),
    ],
)
def test_nothing_is_guessed(tmp_path: Path, code: str, message: str) -> None:
    with pytest.raises(FactsError, match=message):
        read(tmp_path, code)


def test_the_machines_own_cuda_is_never_read(tmp_path: Path) -> None:
    (tmp_path / "kit").mkdir()
    (tmp_path / "cuda.h").touch()
    with pytest.raises(FactsError, match="add its package"):
        read(tmp_path / "kit", f'#include "{tmp_path}/cuda.h"')


def test_a_renamed_family_is_read_under_the_first_name_that_is_there(tmp_path: Path) -> None:
    family = TOY._replace(units=(Unit(("old.h",)), Unit(("toy.h",))), is_renamed=True)
    assert set(read(tmp_path, "int toyNew(void);", family)) == {("function", "toyNew")}
    (tmp_path / "old.h").write_text('extern "C" int toyOld(void);')
    assert set(read_family(family, [tmp_path])) == {("function", "toyOld")}
