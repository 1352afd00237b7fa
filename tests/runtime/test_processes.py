"""Forks, late threads, repeated loading and folders that run no code."""

import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import stumpc
from stumpc.compiler import toolchain
from stumpc.runtime import library
from stumpc.runtime.pool import Pool
from tests.compiler.test_cache import ROWS, model

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and fork")
WORK = """
import numpy as np, stumpc
frame = np.random.default_rng(0).integers(0, 256, (60, 80), np.uint8).repeat(8, 0).repeat(8, 1)
def work():
    face = stumpc.compile("face")
    face.detect(frame, threads=2)
    list(stumpc.detect_many(face, ["a.png", "b.png"], threads=2))
    tracker = stumpc.Tracker()
    tracker.init(frame, (120, 60, 50, 50))
    print(tracker.update(frame), flush=True)
"""


def test_a_forked_child_of_a_thread_that_outlives_the_main_one_works():
    script = """
import os, signal, threading
def late():
    threading.main_thread().join()
    work()
    if not os.fork():
        signal.alarm(100)
        work()
        os._exit(0)
    os.wait()
threading.Thread(target=late).start()
"""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", WORK + script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    lines = done.stdout.splitlines()
    assert len(lines) == 2 and lines[0] == lines[1], done.stderr


def test_work_is_done_in_place_when_no_thread_can_start(monkeypatch):
    def refuse(self):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with Pool(2) as pool:
        assert list(pool.map(abs, [-1, -2, -3])) == [1, 2, 3]


def test_a_pool_runs_tasks_side_by_side():
    barrier = threading.Barrier(3, timeout=30)
    with Pool(3) as pool:
        assert sorted(pool.map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_a_library_is_opened_once_however_often_it_is_loaded(tmp_path, monkeypatch):
    built = stumpc.compile(model(0.5))
    built.save(tmp_path / "m.so")
    parcels = [pickle.dumps(detector) for detector in (built, stumpc.load(tmp_path / "m.so"))]
    pickle.loads(parcels[0])
    monkeypatch.setattr(library.ffi, "dlopen", pytest.fail)
    for detector in (*map(pickle.loads, parcels), stumpc.load(tmp_path / "m.so")):
        assert detector.predict(ROWS).tolist() == [0, 1, 1]


@linux
def test_libraries_load_when_no_folder_runs_code(tmp_path, monkeypatch):
    dlopen = library.ffi.dlopen

    def noexec(path):
        if not os.path.realpath(path).startswith("/memfd:"):
            raise OSError("failed to map segment from shared object")
        return dlopen(path)

    monkeypatch.setattr(library.ffi, "dlopen", noexec)
    for threshold, expected in ((0.25, [0, 1, 1]), (1.25, [0, 0, 1])):
        built = stumpc.compile(model(threshold))
        built.save(tmp_path / "m.so")
        assert built.predict(ROWS).tolist() == expected
        assert stumpc.load(tmp_path / "m.so").predict(ROWS).tolist() == expected


@pytest.mark.skipif("avx2" not in toolchain.family_isas(), reason="needs x86")
def test_python_follows_the_test_of_the_cpu_that_libraries_carry(tmp_path, monkeypatch):
    build, read = toolchain.build, ': "c"(0));'

    def without_saved_registers(units, target=None):
        return build([(s.replace(read, read + " a = 0;"), flags) for s, flags in units], target)

    monkeypatch.setenv("STUMPC_CACHE", str(tmp_path))
    monkeypatch.delenv("STUMPC_ISA", raising=False)
    monkeypatch.setattr(toolchain, "build", without_saved_registers)
    assert toolchain.usable_isas() == ["baseline", "plain"]
    np.testing.assert_array_equal(stumpc.compile(model(0.5)).predict(ROWS), [0, 1, 1])
