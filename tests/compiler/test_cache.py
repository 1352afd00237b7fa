import subprocess
import sys

import numpy as np
import pytest

import stumpc
from stumpc.compiler import toolchain
from stumpc.compiler.toolchain import cached
from stumpc.model import Column, Columns, Less, Model, Sum, stump
from tests.hard_times import full_disk, open_folder, read_only

LIBRARY = bytes(range(256)) * 8
ROWS = np.array([[0.0], [1.0], [2.0]])


def model(threshold):
    return Model(Columns(1), Sum((stump(Less(Column(0), threshold), -1.0, 1.0),)))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STUMPC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def predict_elsewhere(path):
    script = "import stumpc, sys; print(stumpc.compile(sys.argv[1]).predict([[0], [1], [2]]))"
    return subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE, text=True)


def test_a_second_compile_builds_nothing(monkeypatch):
    stumpc.compile(model(0.5))
    monkeypatch.delattr(toolchain, "build")
    assert stumpc.compile(model(0.5)).predict(ROWS).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setattr(toolchain, "_OPTIMISE", "-O1"),
        lambda patch: patch.setattr(toolchain, "_FLAGS", [*toolchain._FLAGS, "-g"]),
        lambda patch: patch.setitem(toolchain.ISA_FLAGS, "avx2", ["-mavx2"]),
        lambda patch: patch.setenv("CC", "cc -fwrapv"),
        lambda patch: patch.setenv("CPATH", "headers"),
    ],
    ids=["level", "flags", "instruction set", "flags in CC", "include path"],
)
def test_a_library_is_served_only_for_the_same_flags(change, monkeypatch):
    cached(b"key", lambda: LIBRARY)
    with monkeypatch.context() as patch:
        change(patch)
        assert cached(b"key", lambda: b"other").read_bytes() == b"other"
    assert cached(b"key", pytest.fail).read_bytes() == LIBRARY


def test_a_new_compiler_behind_a_wrapper_builds_again(tmp_path, monkeypatch):
    compiler = tmp_path / "compiler"
    monkeypatch.setenv("CC", f"env {compiler}")
    for version in (b"9", b"10"):
        compiler.write_bytes(version)
        compiler.chmod(0o755)
        assert cached(b"key", compiler.read_bytes).read_bytes() == version


def test_a_changed_file_is_built_again(tmp_path):
    for threshold, expected in ((0.5, [0, 1, 1]), (1.5, [0, 0, 1])):
        stumpc.write(model(threshold), tmp_path / "model.json")
        assert stumpc.compile(tmp_path / "model.json").predict(ROWS).tolist() == expected


@pytest.mark.slow
def test_processes_build_at_once_and_repair_damage(tmp_path, cache):
    stumpc.write(model(0.5), tmp_path / "model.json")
    for processes in (4, 2):
        running = [predict_elsewhere(tmp_path / "model.json") for _ in range(processes)]
        assert [process.communicate()[0] for process in running] == ["[0 1 1]\n"] * processes
        for library in cache.glob("*/*"):
            library.write_bytes(library.read_bytes()[:3000])


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: old[:-1],
        lambda old: old[::-1],
        lambda old: old[:999] + b"?" + old[1000:],
    ],
    ids=["emptied", "truncated", "garbage", "one byte"],
)
def test_a_damaged_entry_is_built_again(damage, cache):
    path, builds = cached(b"key", lambda: LIBRARY), []
    assert [file for file in cache.rglob("*") if file.is_file()] == [path]
    path.write_bytes(damage(LIBRARY))
    for _ in range(2):
        assert cached(b"key", lambda: builds.append(1) or LIBRARY).read_bytes() == LIBRARY
    assert len(builds) == 1


def test_a_read_only_cache_serves_what_it_has_and_names_itself_for_the_rest(monkeypatch):
    with open_folder() as folder:
        monkeypatch.setenv("STUMPC_CACHE", str(folder))
        path = cached(b"old", lambda: LIBRARY)
        with read_only(folder):
            assert cached(b"old", pytest.fail) == path
            with pytest.raises(stumpc.Error, match=r"STUMPC_CACHE.*Permission denied$"):
                cached(b"new", lambda: LIBRARY)


def test_a_full_disk_leaves_no_entry(cache):
    with full_disk(room=100), pytest.raises(stumpc.Error, match=r"STUMPC_CACHE.*too large$"):
        cached(b"key", lambda: LIBRARY)
    with full_disk(room=100), pytest.raises(stumpc.Error, match=r"temporary folder.*too large$"):
        stumpc.compile(model(0.5))
    assert not any(path.is_file() for path in cache.rglob("*"))
    assert stumpc.compile(model(0.5)).predict(ROWS).tolist() == [0, 1, 1]


def test_a_cache_that_cannot_be_written_is_named(cache):
    cache.write_text("a file, not a folder")
    with pytest.raises(stumpc.Error, match="STUMPC_CACHE"):
        stumpc.compile(model(0.5))


@pytest.mark.parametrize(
    ("compiler", "cause"), [("no-such-cc", "was not found"), ("cc --no-such-flag", "failed")]
)
def test_a_bad_compiler_gets_one_line(compiler, cause, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(stumpc.Error, match=cause) as caught:
        stumpc.compile(model(0.5))
    assert "\n" not in str(caught.value)
