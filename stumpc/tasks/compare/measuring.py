"""Builds models in their shapes, and measures each on the test."""

import sys
import time
from collections.abc import Callable
from functools import partial

from stumpc.errors import Error
from stumpc.model import Model
from stumpc.progress import Report
from stumpc.runtime.pool import Pool
from stumpc.runtime.threads import thread_count
from stumpc.tasks.compare.findings import Build
from stumpc.tasks.compare.programs import Code, Program, build, code_of
from stumpc.tasks.compare.trials import Trial

Order = tuple[str, str, Model]  # a method, a shape and the method's model
# A thread's own time leaves out other programs, but Windows counts it too coarsely.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time
_ROUNDS = 7
_SECONDS_A_ROUND = 0.005
_SECONDS_A_PROGRAM = 0.6  # a slow one needs fewer rounds


def measured(
    orders: list[Order], trial: Trial, report: Report
) -> tuple[list[Build], dict[str, str]]:
    """The builds, and why any shape could not be built. The first order is the original's.

    Orders that come to the same code and settings are measured once, so they show the same time.
    """
    original = orders[0][2]
    wanted = [(code_of(model, shape, original), shape) for _, shape, model in orders]
    distinct = [each for place, each in enumerate(wanted) if wanted.index(each) == place]
    codes, refused = _built(distinct, report), {}
    programs: dict[tuple[int, object], Program] = {}
    ready: list[tuple[Order, Code, Program]] = []
    for order, each in zip(orders, wanted, strict=True):
        place, policy = distinct.index(each), order[2].policy
        if not isinstance(code := codes[place], Error):
            program = programs.setdefault((place, policy), Program(code.runner, policy))
            ready.append((order, code, program))
        elif not ready:
            raise code
        else:
            refused[f"{order[1]} shape"] = str(code)
    every = list(programs.values())
    changes = dict(zip(every, trial.changes(every, report), strict=True))
    times = _timed(every, trial, report)
    builds = [
        Build(
            *order,
            times[program],
            changes[program],
            code.binary_bytes,
            code.ram_bytes,
            code.compiler,
        )
        for order, code, program in ready
    ]
    return builds, refused


def _built(wanted: list[tuple[Model, str]], report: Report) -> list[Code | Error]:
    def attempt(each: tuple[Model, str]) -> Code | Error:
        try:
            return build(*each)
        except Error as error:
            return error

    codes = []
    report("Building", 0, len(wanted))
    with Pool(thread_count(None)) as pool:
        for code in pool.map(attempt, wanted):
            codes.append(code)
            report("Building", len(codes), len(wanted))
    return codes


def _timed(programs: list[Program], trial: Trial, report: Report) -> dict[Program, float]:
    """The best of interleaved rounds, so that a busy spell slows every program alike."""
    best, spent = dict.fromkeys(programs, float("inf")), dict.fromkeys(programs, 0.0)
    for turn in range(_ROUNDS):
        report("Timing", turn, _ROUNDS)
        for program in programs:
            if spent[program] < _SECONDS_A_PROGRAM:
                seconds, units = _round(partial(trial.work, program))
                best[program] = min(best[program], 1e9 * seconds / units)
                spent[program] += seconds
    return best


def _round(work: Callable[[], int]) -> tuple[float, int]:
    start, done = _clock(), work()
    while (seconds := _clock() - start) < _SECONDS_A_ROUND:
        done += work()
    return seconds, done
