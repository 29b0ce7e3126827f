import hashlib
import zipfile
from pathlib import Path

import pytest

from cudashim_facts import packages, store
from cudashim_facts.__main__ import FACTS, main
from cudashim_facts.families import FAMILIES
from cudashim_facts.model import FactsError, Kit
from cudashim_facts.packages import Package


def add_folder(root: Path, release: str, code: str) -> int:
    (root / release).mkdir(exist_ok=True)
    (root / release / "nvrtc.h").write_text(f'extern "C" {{ {code} }}')
    return main(["--facts", str(root), "add", f"cuda-{release}", "--folder", str(root / release)])


def test_releases_share_the_lines_that_they_agree_on(tmp_path: Path) -> None:
    for release, argument in [("2.10", "int"), ("1.0", "int"), ("2.9", "long"), ("1.5", "int")]:
        assert add_folder(tmp_path, release, f"void nvrtcA(); void nvrtcB({argument} x);") == 0
    assert store.rows(tmp_path / "nvrtc.txt") == [
        "releases 1.0 1.5 2.9 2.10",
        "function nvrtcA 1.0-2.10 void",
        "function nvrtcB 1.0-1.5,2.10 void x:i32",
        "function nvrtcB 2.9 void x:i64",
    ]
    assert str(tmp_path) not in (tmp_path / "sources.txt").read_text()


def test_adding_a_release_again_replaces_it(tmp_path: Path) -> None:
    add_folder(tmp_path, "1.0", "void nvrtcA();")
    add_folder(tmp_path, "1.0", "void nvrtcB();")
    assert store.rows(tmp_path / "nvrtc.txt") == ["releases 1.0", "function nvrtcB 1.0 void"]


def test_exports_are_recorded_where_they_differ_from_the_headers(tmp_path: Path) -> None:
    add_folder(tmp_path, "1.0", "void nvrtcBoth(); void nvrtcPromised();")
    (tmp_path / "a.c").write_text("void nvrtcBoth() {} void nvrtcHidden() {} void other() {}")
    packages.run(["cc", "-shared", "-o", "libnvrtc.so.1", "a.c"], tmp_path)
    assert main(["--facts", str(tmp_path), "exports", "cuda-2.0", str(tmp_path)]) == 1
    assert main(["--facts", str(tmp_path), "exports", "cuda-1.0", str(tmp_path)]) == 0
    assert store.rows(tmp_path / "exports/nvrtc.txt") == [
        "releases 1.0",
        "undeclared nvrtcHidden 1.0",
        "unexported nvrtcPromised 1.0",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "cuda-12", "--folder", "."], "not a release"),
        (["add", "blas-2.1", "--folder", "."], "not a kit"),
        (["add", "cuda-1.0", "--packages", "nvrtc"], "not a package"),
        (["add", "cuda-1.0", "--folder", "absent"], "has no header"),
        (["exports", "cuda-1.0", "absent"], "has no library"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(
    tmp_path: Path, capsys: pytest.CaptureFixture[str], arguments: list[str], message: str
) -> None:
    assert main(["--facts", str(tmp_path), "--cache", str(tmp_path), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def wheel(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    path = tmp_path / "toy.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("nvidia/toy/include/nvrtc.h", 'extern "C" void nvrtcA();')
        archive.writestr("nvidia/toy/include/../../escape.h", "")
        archive.writestr("nvidia/toy/lib/libnvrtc.so", "")
    monkeypatch.setattr(packages, "download_wheel", lambda *_arguments, **_named: path)
    return path


def test_a_package_gives_its_headers_and_its_checksum(tmp_path: Path, wheel: Path) -> None:
    places = ["--facts", str(tmp_path), "--cache", str(tmp_path / "cache")]
    assert main([*places, "add", "cuda-1.0", "--packages", "pypi:toy=1.0.3"]) == 0
    assert list(tmp_path.rglob("*.h")) == [tmp_path / "cache/cuda-1.0/nvrtc.h"]
    assert store.rows(tmp_path / "sources.txt") == [
        f"cuda-1.0 pypi:toy=1.0.3 {hashlib.sha256(wheel.read_bytes()).hexdigest()}"
    ]


def test_each_function_of_npp_goes_to_the_file_that_exports_it(tmp_path: Path, wheel: Path) -> None:
    with zipfile.ZipFile(wheel, "w") as archive:
        header = 'extern "C" { void nppA(int x), nppB(int x), nppC(int x), nppGone(int x); }'
        archive.writestr("nvidia/npp/include/npp.h", header)
        for stem, names in {"libnppc": "nppA nppB", "libnpps": "nppC nppHidden"}.items():
            (tmp_path / "a.c").write_text("".join(f"void {name}() {{}}" for name in names.split()))
            packages.run(["cc", "-shared", "-o", "a.so", "a.c"], tmp_path)
            archive.write(tmp_path / "a.so", f"nvidia/npp/lib/{stem}.so.1")
    places = ["--facts", str(tmp_path), "--cache", str(tmp_path / "cache")]
    assert main([*places, "add", "npp-1.0", "--packages", "pypi:toy=1"]) == 0
    assert store.rows(tmp_path / "npp.txt")[1:] == [
        "function:libnppc nppA,nppB 1.0 void x:i32",
        "function:libnpps nppC 1.0 void x:i32",
    ]
    assert store.rows(tmp_path / "exports/npp.txt")[1:] == ["undeclared:libnpps nppHidden 1.0"]

    (tmp_path / "include").mkdir()
    (tmp_path / "include/npp.h").write_text(header)
    assert main([*places, "add", "npp-2.0", "--folder", str(tmp_path / "include")]) == 1


@pytest.mark.usefixtures("wheel")
def test_a_package_that_changed_is_refused(tmp_path: Path) -> None:
    with pytest.raises(FactsError, match="checksum"):
        packages.fetch(Package("pypi", "toy", "1"), tmp_path / "out", expected="00")
    assert not (tmp_path / "out").exists()


def test_the_toolkits_pins_are_read() -> None:
    metadata = """
        Requires-Dist: blas==1.2.3.*; (sys_platform == 'linux') and extra == 'cublas'
        Requires-Dist: link<14,>=13.5.79; extra == 'cufft'
        Requires-Dist: compiler==4.5.*; extra == 'nvcc'
        Requires-Dist: images==6.*; extra == 'npp'
    """

    def pins(product: str) -> list[str]:
        return [str(package) for package in packages.toolkit_parts(metadata, product)]

    assert pins("cuda") == ["pypi:blas=1.2.3", "pypi:compiler=4.5", "pypi:link=13.5.79"]
    assert pins("npp") == ["pypi:images=6"]
    assert pins("nvvm") == ["pypi:compiler=4.5"]
    assert pins("cupti") == []


def test_the_committed_facts_are_canonical_and_sourced(tmp_path: Path) -> None:
    sources = store.read_sources(FACTS / "sources.txt")
    for family in FAMILIES:
        path = FACTS / f"{family.name}.txt"
        history = store.read_history(path)
        assert history
        assert all(Kit(family.product, release) in sources for release in history)
        store.write_history(tmp_path / "again.txt", history)
        assert (tmp_path / "again.txt").read_text() == path.read_text()


def test_a_wheels_version_is_recorded_for_its_own_family(tmp_path: Path, wheel: Path) -> None:
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("include/cufft.h", '#define CUFFT_VER_MAJOR 7\nextern "C" void cufftA();')
    places = ["--facts", str(tmp_path), "--cache", str(tmp_path / "cache")]
    wheels = ["pypi:nvidia-curand-cu11=4.3.2.1", "pypi:nvidia-cufft-cu11=1.2.3.4"]
    assert main([*places, "add", "cuda-1.0", "--packages", *wheels]) == 0
    assert store.rows(tmp_path / "cufft.txt")[2:] == ["version 1.2.3.4 1.0"]
