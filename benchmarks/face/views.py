"""The tree of views beside one flat classifier, separate cascades and MCBoost, with no inspection.

python -m benchmarks.face.views [fixed flat separate mcboost]
"""

import sys
import time
from dataclasses import replace

import numpy as np

from benchmarks.face import data, recipe
from benchmarks.face.scoring import on_wider
from stumpc.compiler.pipeline import interpret
from stumpc.formats.images import rgb
from stumpc.model import Model, Sum, reference
from stumpc.trainers.cascade import train_cascade

SMALL = {"augment_to": 24_000, "negatives": 40_000, "max_learners": 336, "stages": 1}


def trees_run(model: Model, cells: np.ndarray) -> float:
    """The mean number of trees that a window goes through, in the gate and in all views."""

    def run(rule: Sum, cells: np.ndarray) -> tuple[int, np.ndarray]:
        count, totals = 0, np.zeros(len(cells))
        for term, floor in zip(rule.terms, rule.floors or (), strict=True):
            count += len(cells)
            totals += reference.evaluate(Model(model.input, Sum((term,))), cells).score
            cells, totals = cells[totals >= floor], totals[totals >= floor]
        return count, cells

    count, passed = run(model.rule, cells)
    return (count + sum(run(view.rule, passed)[0] for view in model.plain_views)) / len(cells)


if __name__ == "__main__":
    photos = [rgb(picture.source) for picture in data.photos("wider_validation")[::10]]
    models, positives = {}, recipe.positives()[::3]
    for sharing in sys.argv[1:] or ("fixed", "flat", "separate", "mcboost"):
        trees = SMALL["max_learners"] * (3 if sharing == "flat" else 1)  # as many as three views
        options = recipe.SETTINGS | SMALL | {"sharing": sharing, "max_learners": trees}
        model = train_cascade(positives, data.backgrounds()[::3], recipe.SMALLEST, **options)
        models[sharing] = replace(model, inspection=None)
    detectors, seconds = {n: interpret(m) for n, m in models.items()}, {n: [] for n in models}
    for _ in range(5):
        for name, detector in detectors.items():
            start = time.thread_time()
            for photo in photos:
                detector.detect(photo, threads=1)
            seconds[name].append((time.thread_time() - start) / len(photos))
    for name, detector in detectors.items():
        scans, rng = [detector.scan(photo) for photo in photos], np.random.default_rng(0)
        cells = np.concatenate([scan.patches(scan.sample(300, rng)) for scan in scans])
        recalls = (f"{r:.1%}" for r in map(on_wider(detector).recall_at, (20, 100, 3000)))
        cost = f"{trees_run(models[name], cells):.1f} | {1000 * min(seconds[name]):.1f} ms"
        print(f"| {name} |", " | ".join(recalls), f"| {cost} |", flush=True)
