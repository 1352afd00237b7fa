"""A clock does one job through one interface, and gives the CPU seconds that it took."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import stumpc
from benchmarks.everything.inputs import Inputs
from benchmarks.scan.exported import CC

PYTHON, CLI, C, PEER = INTERFACES = "Python", "Command line", "Exported C", "Peer"
Clock = Callable[[], float]
Clocks = dict[str, Clock]
Feature = Callable[[Inputs], Clocks]  # its docstring names the small input
_MOST_ROUNDS, _ENOUGH_SECONDS = 15, 0.7


def best_seconds(clock: Clock) -> float:
    times = [clock()]
    while len(times) < _MOST_ROUNDS and sum(times) < _ENOUGH_SECONDS:
        times.append(clock())
    return min(times)


def call(function: Callable[..., object], *arguments: object, **options: object) -> Clock:
    def clock() -> float:
        start = _cpu_seconds()
        function(*arguments, **options)
        return _cpu_seconds() - start

    return clock


def program(*words: object, stdin: Path = Path(os.devnull)) -> Clock:
    """A whole process, with its start."""

    def run() -> None:
        with stdin.open("rb") as stream:
            done = subprocess.run(list(map(str, words)), stdin=stream, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode())

    return call(run)


def command(*words: object) -> Clock:
    return program(sys.executable, "-m", "stumpc", *words)


def cold(clock: Clock) -> Clock:
    """With no library in the cache."""

    def emptied() -> float:
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, STUMPC_CACHE=cache):
            return clock()

    return emptied


def built(model: object, folder: Path, main: Path | None = None) -> Path:
    """A program of the exported model, named d, and this main file or else its own example."""
    source, _, example = stumpc.export(model, folder, name="d")
    path = folder / "d"
    subprocess.run([*CC, f"-I{folder}", source, main or example, "-lm", "-o", path], check=True)
    return path


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
