"""A slice of the fuzzer, and proof that it notices each kind of fault."""

import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import stumpc

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")


@pytest.mark.slow
def test_a_slice_finds_no_fault():
    command = [sys.executable, "-m", "benchmarks.fuzz", "--count", "700"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    heading, *_, total, _ = (re.split(r"\s\s+", line) for line in done.stdout.splitlines())
    counts = dict(zip(heading[1:], map(int, total[1:]), strict=True))
    assert counts["emitted"] > 100 and min(counts["plain C"], counts["interpreted"]) > 4


def spin(path):
    while True:
        pass


def complain(path):
    raise stumpc.Error(f"{path}: two\nlines")


def segfault(path):
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGSEGV)


@pytest.fixture
def faults(tmp_path, monkeypatch):
    """Runs two inputs through a reader, and builds what it returns."""
    from benchmarks.fuzz import models, runs, targets

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runs, "CPU_SECONDS", 0.5)
    monkeypatch.setattr(runs, "WAITING_SECONDS", 60)

    def run(read):
        target = targets.TARGETS["stumpc JSON"]._replace(read=read)
        monkeypatch.setitem(targets.TARGETS, "stumpc JSON", target)
        effort = models.Effort("cc", "cc", plain=1)
        return [t.fault for t in runs.Fuzzer({"stumpc JSON": [b"1"]}, effort, False).run(range(2))]

    return run


@pytest.mark.parametrize(
    ("read", "fault"),
    [
        (spin, "hang"),
        (segfault, "crash"),
        (complain, "not one short line"),
        (lambda path: {}[path], "KeyError"),
        (lambda path: bytes(5 << 30), "MemoryError"),
    ],
)
def test_a_bad_reader_is_noticed(faults, read, fault):
    assert [fault in found for found in faults(read)] == [True, True]


def test_wrong_c_is_noticed(faults, monkeypatch):
    model, build = stumpc.read(Path(__file__).parent / "version_1/columns.json"), stumpc.compile
    wrong = replace(model, rule=replace(model.rule, bias=1e-3))
    monkeypatch.setattr(stumpc, "compile", lambda _, **options: build(wrong, **options))
    assert ["scores differ" in found for found in faults(lambda path: model)] == [True, True]
