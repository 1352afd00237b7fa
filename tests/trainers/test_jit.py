"""numba's cache, when it is damaged or cannot be written."""

import runpy

import numpy as np
import pytest
from numba.core import event

from stumpc.trainers.jit import kernel
from tests.hard_times import full_disk

SOURCE = """
from stumpc.trainers.jit import kernel

def add(x):
    return x + {}

add = kernel(add)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Defines the loop afresh, as another process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    path = tmp_path / "loop.py"

    def run(addend=None):
        if addend:
            path.write_text(SOURCE.format(addend))
        return lambda: runpy.run_path(str(path), run_name=__name__)["add"]

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-99], lambda old: old[::-1]])
def test_a_damaged_entry_is_compiled_again_and_kept(load, tmp_path, suffix, damage):
    define = load(1)
    assert define()(1) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    for compiles in (True, True, False):
        with event.install_recorder("numba:compile") as recorder:
            assert define()(1) == 2
        assert bool(recorder.buffer) == compiles


def test_a_full_disk_leaves_no_index_to_stale_code(load):
    assert load(1)()(1) == 2
    define = load(20)
    with full_disk(room=3000):  # for the index, but not for the code
        assert define()(1) == 21
    assert define()(1) == 21


def test_with_no_folder_to_write_in_nothing_is_kept(load, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "__pycache__").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "file/cache"))
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "file"))
    assert load(1)()(1) == 2
    assert not list(tmp_path.rglob("*.nbi"))


def test_sums_keep_their_order_so_fresh_and_cached_code_agree():
    @kernel
    def total(values):
        result = np.float32(0)
        for i in range(len(values)):
            result += values[i]
        return result

    values = np.random.default_rng(0).normal(size=9999).astype(np.float32)
    assert total(values) == values.cumsum()[-1]
