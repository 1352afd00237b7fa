"""The time of each shortened model over its original's, for kinds of model, methods and targets.

    python -m benchmarks.shortening.no_slower [KIND...]

"same" is where the compiler emits the original's code. The Cortex-M3 counts instructions.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from lightgbm import LGBMClassifier
from sklearn import datasets as tables
from sklearn.ensemble import AdaBoostClassifier

import stumpc
from benchmarks import datasets
from benchmarks.shortening import segment, small_core
from benchmarks.shortening.clock import best_seconds
from stumpc.compiler.costs import quickest
from stumpc.compiler.lowering.target import TARGETS
from stumpc.runtime.library import ffi
from stumpc.tasks import demo

PAPERS = "region", "two-stage", "two-fast-exits"


class Case(NamedTuple):
    model: stumpc.Model
    seen: Any
    targets: dict[str, tuple[str, Callable[[stumpc.Model, str], Callable[[], object] | float]]]
    bounds: dict[str, float]
    methods: tuple[str, ...] = ("exact", "fast-exit", *PAPERS)


def table(booster: Any, X: np.ndarray, y: np.ndarray, **options: Any) -> Case:
    model = stumpc.convert(booster.fit(X[::2], y[::2]))
    rows = np.random.default_rng(0).choice(X[1::2], 20_000).astype(model.input.precision)

    def one_by_one(each: stumpc.Model, shape: str) -> Callable[[], object]:
        """The loop is in C, so that Python's call does not hide the difference."""
        library, results = stumpc.compile(each, shape=shape)._library, np.empty(len(rows), "u1")
        arguments = ffi.from_buffer(rows), len(rows), 0, ffi.NULL, ffi.from_buffer(results)
        return partial(library.calls.classify, library.tables, *arguments)

    targets = {
        "batch": ("auto", lambda m, s: partial(stumpc.compile(m).predict, rows, threads=1)),
        "row": ("auto", one_by_one),
        "portable": ("portable", one_by_one),
        "M3": ("integer", lambda m, s: small_core.instructions(m, s, rows[:100])[0]),
    }
    return Case(model, X[1::2], targets, {"max_loss": 0.05, "max_extra": 0.05}, **options)


def images(model: stumpc.Model, seen: Any, photos: list, call: str, **options: Any) -> Case:
    def work(each: stumpc.Model, shape: str) -> Callable[[], object]:
        run = getattr(stumpc.compile(each, shape=shape), call)
        return lambda: [run(photo, threads=1) for photo in photos[: None if shape == "auto" else 2]]

    targets = {"image": ("auto", work), "portable": ("portable", work), "small": ("small", work)}
    return Case(model, seen, targets, **options)


def cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    stumps, rng = partial(AdaBoostClassifier, random_state=0), np.random.default_rng(0)
    cancer, hastie = (
        tables.load_breast_cancer(return_X_y=True),
        tables.make_hastie_10_2(random_state=0),
    )
    made = tables.make_classification(20_000, 20, n_informative=10, random_state=0)
    yield "cancer", lambda: table(stumps(n_estimators=200), *cancer)
    yield "hastie", lambda: table(stumps(n_estimators=200), *hastie)
    yield "few-stumps", lambda: table(stumps(n_estimators=30), *made)
    yield (
        "lightgbm",
        lambda: table(LGBMClassifier(verbose=-1), *made, methods=("exact", "fast-exit")),
    )
    yield "haar-booster", lambda: images(
        demo.train(rng), demo.samples(rng), [demo.scene(rng, 2).convert("L") for _ in range(4)],
        "detect", bounds={"max_loss": 0.02},
    )  # fmt: skip
    yield "cascade", cascade
    yield "segmenter", segmenter


def cascade() -> Case:
    model = stumpc.read(f"{cv2.data.haarcascades}haarcascade_frontalface_alt.xml")
    photos, options = (
        datasets.annotated()[0],
        {"bounds": {"max_loss": 0.02}, "methods": ("fast-exit",)},
    )
    return images(model, photos[::2], photos[1::16], "detect", **options)


def segmenter() -> Case:
    frames, labels = segment.frames("train")
    model = stumpc.train_segmenter(frames[::4], labels[::4], label=1, ignore=11, threads=1)
    unseen, bounds = segment.frames("test")[0][::20], {"max_loss": 0.06, "max_extra": 0.06}
    return images(
        model, frames[2::4], unseen, "segment", bounds=bounds, methods=("exact", "region")
    )


def ratio(case: Case, short: stumpc.Model, shape: str, prepare: Any) -> str:
    built = quickest(short, TARGETS[shape])
    if (built.rule, built.policy) == (case.model.rule, case.model.policy):
        return "same"
    works = [prepare(each, shape) for each in (case.model, short)]
    before, after = best_seconds(works, 9) if callable(works[0]) else works
    return f"{after / before:.2f}"


def main(kinds: list[str]) -> None:
    logging.disable(logging.WARNING)
    for kind, make in cases():
        if kind in kinds or not kinds:
            case = make()
            print(f"| {kind} | {' | '.join(case.targets)} |")
            for name, options in [
                *((m, {"method": m}) for m in case.methods),
                ("bounded", case.bounds),
            ]:
                short = stumpc.shorten(case.model, case.seen, **options)
                cells = (ratio(case, short, *target) for target in case.targets.values())
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
