"""How often a certified bound is exceeded on new inputs, when the samples repeat.

    python -m benchmarks.shortening.repeats [SEEDS]

Each seed draws new samples from one population. The true rate is counted on other rows of it.
"""

import logging
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from scipy.stats import binom
from sklearn.datasets import make_classification

import stumpc
from stumpc.model import Softmax, reference
from stumpc.optimiser.certificate import CONFIDENCE

Array = NDArray[Any]
Draw = tuple[Array, Array | None, Array]  # the samples, their groups, and the new inputs
TRAINING, POOL, FRESH, DISTINCT = 4000, 56_000, 20_000, 1000
CLOSE_TO_CHANCE = 0.05  # a count of misses is too high if it is less likely than this


def copied(rows: Array, fresh: Array, rng: np.random.Generator) -> Draw:
    return rng.permutation(rows.repeat(10, 0)), None, fresh


def common(rows: Array, fresh: Array, rng: np.random.Generator) -> Draw:
    """Fifty rows make half of all inputs, the new ones too."""
    samples, inputs = (
        np.concatenate([some, rows[rng.integers(50, size=len(some))]]) for some in (rows, fresh)
    )
    return samples, None, inputs


def grouped(rows: Array, fresh: Array, rng: np.random.Generator) -> Draw:
    """Ten near copies of each row, which `groups` names."""
    samples, inputs = (
        some + rng.normal(0, 0.02, some.shape) for some in (rows.repeat(10, 0), fresh)
    )
    return samples, np.arange(len(rows)).repeat(10), inputs


# The samples; the classes and the leaves of the model's trees; the bound.
CASES: list[tuple[Callable[..., Draw], int, int, str, float]] = [
    (copied, 2, 12, "changed", 0.01),
    (common, 2, 12, "changed", 0.01),
    (grouped, 2, 12, "changed", 0.01),
    (copied, 3, 12, "loss", 0.05),
    (copied, 2, 2, "loss", 0.05),
]


def true_rate(kind: str, before: Array, after: Array) -> float:
    """For `loss`, that of the class which loses most. Of two, only one may lose."""
    if kind == "changed":
        return float(np.mean(before != after))
    return max(float(np.mean(after[before == label] != label)) for label in np.unique(before))


def main(seeds: int = 40) -> None:
    logging.getLogger("stumpc").setLevel(logging.ERROR)
    allowed = binom.isf(CLOSE_TO_CHANCE, seeds, 1 - CONFIDENCE)
    print(f"At {CONFIDENCE:.0%} confidence, chance allows {allowed:.0f} of {seeds} to exceed it.")
    print("| Samples | Model | Bound | Lossy | Mean true rate | Exceeded |")
    for draw, classes, leaves, kind, bound in CASES:
        X, y = make_classification(
            TRAINING + POOL + FRESH,
            12,
            n_informative=8,
            n_classes=classes,
            flip_y=0.05,
            class_sep=0.7,
            random_state=0,
        )
        training, pool, fresh = np.split(X, [TRAINING, TRAINING + POOL])
        booster = LGBMClassifier(n_estimators=80, num_leaves=leaves, verbose=-1, n_jobs=1)
        model, rates, exceeded = stumpc.convert(booster.fit(training, y[:TRAINING])), [], 0
        plain = labels(model, fresh)
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            samples, groups, inputs = draw(rng.choice(pool, DISTINCT, replace=False), fresh, rng)
            options: dict[str, Any] = {f"max_{kind}": bound, "method": "fast-exit"}
            short = stumpc.shorten(model, samples, groups=groups, random_state=seed, **options)
            before = plain if inputs is fresh else labels(model, inputs)
            rates.append(true_rate(kind, before, labels(short, inputs)))
            exceeded += rates[-1] > float(short.notes.get(f"certified_{kind}", 0))
        print(
            f"| {draw.__name__} | {classes} classes, {leaves} leaves | `max_{kind}={bound}` | "
            f"{np.count_nonzero(rates)} | {np.mean(rates):.2%} | {exceeded} |",
            flush=True,
        )


def labels(model: stumpc.Model, rows: Array) -> Array:
    """By the reference evaluator, which runs every shortened form and builds nothing."""
    if isinstance(model.head, Softmax):
        return reference.classify(model, rows)[0]
    return reference.evaluate(model, rows).accepted


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
