"""Kim and Cipolla's figure 24: error and path against learners, on twelve 2-D mixtures.

Prints a table for each booster, and draws the figure to build/figure24.png.
"""

import logging
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.ensemble import AdaBoostClassifier

import stumpc
from benchmarks.shortening.optimum import shortest_mean_path
from stumpc.compiler.pipeline import interpret
from stumpc.formats.files import replacing
from stumpc.trainers import AdaBoost

SIZES = 5, 10, 20, 30, 40
METHODS = "boosting", "fast-exit", "region", "exact"
BOOSTERS = {"scikit-learn's AdaBoost": AdaBoostClassifier, "stumpc's AdaBoost": AdaBoost}
TRAIN, TEST = 2000, 20_000


def mixture(seed: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Six round Gaussians of alternating class."""
    rng = np.random.default_rng(seed)
    centres, deviations = rng.uniform(-3, 3, (6, 2)), rng.uniform(0.4, 1, 6)
    blob = rng.integers(6, size=TRAIN + TEST)
    return centres[blob] + deviations[blob, None] * rng.normal(size=(len(blob), 2)), blob % 2


def measure(booster: Any, seed: int) -> list[tuple[float, float, float]]:
    """Mean path, error rate and changed decisions for each method, and then the optimum's path."""
    points, classes = mixture(seed)
    model = stumpc.convert(booster.fit(points[:TRAIN], classes[:TRAIN]))
    test, truth = points[TRAIN:], classes[TRAIN:]
    models = [model, *(stumpc.shorten(model, points[:TRAIN], method=m) for m in METHODS[1:])]
    outcomes = [interpret(each).outcome(test) for each in models]
    rows = [
        (path.mean(), (accepted != truth).mean(), (accepted != outcomes[0].accepted).sum())
        for accepted, _, path in outcomes
    ]
    return [*rows, (shortest_mean_path(model, test.astype(model.input.precision)), 0, 0)]


def main() -> None:
    logging.getLogger("stumpc").setLevel(logging.ERROR)  # paths are measured, not where they pay
    figure = Figure(figsize=(13, 4), layout="constrained")
    example, *panels = figure.subplots(1, 3)
    points, classes = mixture(0)
    example.scatter(*points[:TRAIN].T, c=classes[:TRAIN], s=4, cmap="coolwarm")
    example.set_title("the first mixture")
    for axes, (name, kind) in zip(panels, BOOSTERS.items(), strict=True):
        found = np.array([
            [measure(kind(n_estimators=size, random_state=0), seed) for seed in range(12)]
            for size in SIZES
        ])  # fmt: skip
        paths, errors, changed = found[..., 0].mean(1), found[..., 1].mean(1), found[..., 2].sum(1)
        print(f"{name}\n" + "".join(f"{word:>11}" for word in ("learners", *METHODS, "optimum")))
        for size, row, error, change in zip(SIZES, paths, errors, changed, strict=True):
            print(
                f"{size:11}" + "".join(f"{path:11.2f}" for path in row),
                f"  exact {size / row[3]:4.1f}x  error {error[0]:.1%}",
                f"  changed: region {change[2]:.0f}, exact {change[3]:.0f} of {12 * TEST:,}",
            )
        axes.plot(SIZES, paths[:, :4], "o-", label=METHODS)
        axes.set(title=name, xlabel="weak learners", ylabel="mean path")
        axes.legend(loc="upper center")
        right = axes.twinx()
        right.plot(SIZES, errors[:, 0], "k--", SIZES, errors[:, 2], "C2:")
        right.set(ylabel="error rate (dashed: boosting, dotted: region tree)", ylim=(0, 0.4))
    with replacing("build/figure24.png") as scratch:
        figure.savefig(scratch, dpi=120)


if __name__ == "__main__":
    main()
