"""Shortens a model by every method, builds each result, and measures it on unseen samples."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from stumpc.compiler.pipeline import compile, generate
from stumpc.errors import Error
from stumpc.formats.files import PathLike, write_atomically
from stumpc.formats.models import as_model
from stumpc.formats.outputs import claim, kinds
from stumpc.model import All, Model, Sum, rules
from stumpc.optimiser.inputs import gather
from stumpc.optimiser.shorten import check_options, shorten, without_shortening
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report, silent
from stumpc.runtime.detector import Detector
from stumpc.runtime.pool import Pool
from stumpc.runtime.threads import thread_count
from stumpc.tasks.compare.benches import Bench, bench_for, drawn, halves, outcome
from stumpc.tasks.compare.findings import Curves, Findings, Result

METHODS = (
    "boosting", "fast-exit", "two-fast-exits", "region", "extended-region", "exact", "two-stage",
    "bounded-loss",
)  # fmt: skip
SHAPES = "vector", "portable", "branches"
_ROUNDS = 5
_SECONDS_A_ROUND = 0.005


class Comparison(Findings):
    def write_html(self, path: PathLike) -> None:
        """One page that needs no other file: the table, the plots and the trees."""
        from stumpc.tasks.compare.page import page  # Matplotlib is slow to import

        claim((path, kinds.PAGE))
        write_atomically(path, page(self))


def compare(
    model: Any,
    samples: Any,
    labels: Any = None,
    *,
    test: Any = None,
    methods: Sequence[str] = METHODS,
    shapes: Sequence[str] = SHAPES,
    max_loss: float | None = 0.01,
    max_extra: float | None = None,
    positives: Any = None,
    groups: Any = None,
    report: Report = silent,
) -> Comparison:
    """Path length, changed decisions, code size and time, for each method and code shape.

    Shortening sees half of the samples, and the other half is the test; with `test`, it sees
    them all. `labels` go with whichever the test comes from. The options from `max_loss` on are
    `shorten`'s, for the bounded-loss row. Each method takes one build for each shape.
    """
    methods, shapes = _chosen("method", methods, METHODS), _chosen("shape", shapes, SHAPES)
    model = as_model(model)
    check_options(max_loss=max_loss, max_extra=max_extra)
    model, seen = without_shortening(model), gather(model.input, samples)
    if test is None:
        seen, unseen, labels, kept = halves(seen, labels, groups if positives is None else None)
        groups = kept if positives is None else groups
    else:
        unseen = gather(model.input, test)
    bench = bench_for(model, unseen, labels)
    bounds = {
        "max_loss": max_loss,
        "max_extra": max_extra,
        "positives": positives,
        "groups": groups,
    }
    models, skipped = {}, {}
    for method in methods:
        try:
            models[method] = _shortened(model, seen, method, report, **bounds)
        except Error as error:
            skipped[method] = str(error)
    if not models:
        raise Error(skipped[methods[0]])
    results = _measured(models, shapes, bench, report)
    curves = cache(partial(_by_learners, model, seen, bench.samples, list(models)))
    return Comparison(model.name, bench.unit, *bench.counts, results, skipped, curves)


def _chosen(what: str, given: Sequence[str], choices: Sequence[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(dict.fromkeys(given))
    if not names or not set(names) <= set(choices):
        raise Error(f"each {what} must be one of {', '.join(choices)}; got {names}")
    return names


def _shortened(model: Model, samples: Any, method: Any, report: Report, **bounds: Any) -> Model:
    if method == "boosting":
        return model
    if method == "bounded-loss":
        return shorten(model, samples, report=report, **bounds)
    return shorten(model, samples, method=method, report=report)


def _measured(
    models: dict[str, Model], shapes: list[str], bench: Bench, report: Report
) -> dict[str, Result]:
    builds = list(product(models, shapes))
    detectors: dict[tuple[str, str], Detector] = {}
    with Pool(thread_count(None)) as pool:
        for detector in pool.map(lambda build: compile(models[build[0]], shape=build[1]), builds):
            detectors[builds[len(detectors)]] = detector
            report("Building", len(detectors), len(builds))
    best = dict.fromkeys(builds, np.inf)
    for turn in range(_ROUNDS):  # interleaved, so that a busy spell slows every build alike
        report("Timing", turn, _ROUNDS)
        for build, detector in detectors.items():
            best[build] = min(best[build], _nanoseconds(partial(bench.work, detector)))
    return {
        method: Result(
            model,
            detectors[method, shapes[0]].path_lengths(bench.samples),
            *bench.errors(detectors[method, shapes[0]]),
            {shape: len(generate(model, shape=shape).encode()) for shape in shapes},
            {shape: best[method, shape] for shape in shapes},
        )
        for method, model in models.items()
    }


def _nanoseconds(work: Callable[[], int]) -> float:
    start, done = time.perf_counter(), work()
    while (seconds := time.perf_counter() - start) < _SECONDS_A_ROUND:
        done += work()
    return 1e9 * seconds / done


def _by_learners(model: Model, seen: Any, unseen: Array, methods: list[str]) -> Curves:
    """The mean path of the first learners or stages alone, by the methods that are quick."""
    rule = model.rule
    count = len(rule.terms) if isinstance(rule, Sum) else len(rules.parts(rule))
    curves: Curves = {m: [] for m in methods if m in ("boosting", "fast-exit", "region", "exact")}
    if not isinstance(rule, Sum | All):
        return {}
    seen = drawn(model, seen)
    for size in sorted({-(-count * fifths // 5) for fifths in range(1, 5)} - {count}):
        start = replace(model, rule=(
            All(rule.rules[:size]) if isinstance(rule, All)
            else replace(rule, terms=rule.terms[:size], floors=rule.floors[:size])
        ))  # fmt: skip
        for method, curve in curves.items():
            paths = outcome(_shortened(start, seen, method, silent), unseen).path
            curve.append((sum(1 for _ in rules.graphs(start.rule)), float(paths.mean())))
    return curves
