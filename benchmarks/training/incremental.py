"""Teach frontal face cascades turned faces, and compare with training again on all the faces.

python -m benchmarks.training.incremental MODEL... [--no-retraining]
"""

import sys
import time

import numpy as np

import stumpc
from benchmarks import datasets
from stumpc.compiler.pipeline import interpret
from stumpc.formats.images import grey
from stumpc.model import Model


def turned(which: datasets.FaceSet, size: int, jitter: float = 0) -> datasets.Pixels:
    faces = datasets.faces(which, size, jitter=jitter, by_height=True)
    return faces.patches[faces.poses != 0]


def on_unseen_data(model: Model) -> tuple[int, set[tuple[int, ...]], int]:
    """The turned test faces missed, and the false windows and boxes in held-out backgrounds."""
    detector, windows, boxes = interpret(model), set(), 0
    for index, image in enumerate(map(grey, datasets.background_paths(held_out=True))):
        scan = detector.scan(image)
        windows |= {(index, *place) for place in scan.hits[["level", "row", "column"]].tolist()}
        boxes += len(scan.detections(1))
    scores = detector.decision_function(turned("poses_test", model.input.width))
    return int(np.sum(scores < 0)), windows, boxes


def extend(path: str) -> None:
    old = stumpc.read(path)
    faces, start = turned("poses_train", old.input.width, jitter=1), time.process_time()
    new = stumpc.extend_cascade(old, faces, datasets.background_paths(), threads=1)
    print(f"{path}: extended in {time.process_time() - start:.1f} CPU s; {new.notes['extended']}")
    (missed, windows, boxes), (still, later, more) = on_unseen_data(old), on_unseen_data(new)
    print(
        f"  unseen: misses {missed} -> {still} of {len(turned('poses_test', 24))}; "
        f"false windows {len(windows):,} -> {len(later):,}; false boxes {boxes} -> {more}; "
        f"{len(windows - later)} old windows lost",
        flush=True,
    )


def retrain() -> None:
    faces = np.concatenate(
        [datasets.faces(jitter=1).patches[:15_000], turned("poses_train", 24, 1)]
    )
    start = time.process_time()
    model = stumpc.train_cascade(faces, datasets.background_paths(), augment_to=0, threads=1)
    seconds, (missed, windows, _) = time.process_time() - start, on_unseen_data(model)
    print(f"retrained in {seconds:.1f} CPU s: {missed} misses, {len(windows):,} false windows")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        if argument != "--no-retraining":
            extend(argument)
    if "--no-retraining" not in sys.argv:
        retrain()
