"""The designs that were weighed for the face detector, on the validation sets alone.

python -m benchmarks.face.frontal.designs [DESIGN...]     train each to one false rate, and score it
python -m benchmarks.face.frontal.designs MODEL_FILE...   score these
"""

import sys
import time

import numpy as np

import stumpc
from benchmarks.face.frontal import recipe, scenes
from stumpc.data.overlap import overlaps
from stumpc.model.rules import tests

SMALLER = {"augment_to": 120_000, "layer_positives": 20_000, "negatives": 8000, "stages": 40}
SMALLER["min_false_rate"] = 1.5e-5
DESIGNS = {
    "chosen": {},
    "stumps": {"depth": 1, "max_learners": 210},
    "lbp": {"features": "lbp", "depth": 1, "max_learners": 50, "haste": 5.0},
    "mcboost": {"strategy": "mcboost", "depth": 1, "max_learners": 210},
    "no-haste": {"haste": 0.0},
    "no-lighting": {"lighting": 0.0},
    "no-rotation": {"rotation": 0.0},
}
FALSE_RATES = (0.15, 0.4, 1.6, 3.2)  # boxes a megapixel


def score(name: str, model: stumpc.Model) -> None:
    detector, negatives = stumpc.compile(model), scenes.validation_negatives()
    negatives, start = list(map(np.ascontiguousarray, negatives)), time.thread_time()
    false = np.concatenate(
        [detector.detect(image, None, 1, threads=1).scores for image in negatives]
    )
    pixels = sum(image.size for image in negatives)
    milliseconds = (time.thread_time() - start) / pixels * 640 * 480 * 1000
    ranked = np.append(np.sort(false)[::-1], 0)
    bars = ranked[np.minimum(np.array(FALSE_RATES) * pixels // 1e6, len(false)).astype(int)]
    recalls = {
        kind: 100 * (best_scores(detector, own, 1)[:, None] > bars).mean(0)
        for kind, own in scenes.validation_faces().items()
    }
    mean = " / ".join(f"{value:.1f}" for value in np.mean(list(recalls.values()), 0))
    each = " | ".join(f"{values[1]:.1f}" for values in recalls.values())
    count = sum(1 for _ in tests(model.rule))
    print(f"| {name} | {count:,} | {milliseconds:.1f} | {mean} | {each} |", flush=True)


def best_scores(detector, own: list[scenes.Scene], min_neighbors: int | None = None) -> np.ndarray:
    """For each face, the score of the best box on it, or 0."""
    found = (detector.detect(image, min_neighbors=min_neighbors) for image, _ in own)
    return np.concatenate([
        ((overlaps(boxes, each.boxes) >= 0.5) * each.scores).max(1, initial=0)
        for each, (_, boxes) in zip(found, own, strict=True)
    ])  # fmt: skip


if __name__ == "__main__":
    print(f"| Design | Tests | ms at VGA | Mean recall at {FALSE_RATES} | Each set at 0.4 |")
    for name in sys.argv[1:] or DESIGNS:
        known = name in DESIGNS
        score(name, recipe.train(**SMALLER | DESIGNS[name]) if known else stumpc.read(name))
