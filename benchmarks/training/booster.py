"""Boost 200 Haar stumps on faces, shorten them exactly, compile them, and scan photos.

python -m benchmarks.training.booster [MODEL.json]
"""

import sys
import time

import numpy as np

import stumpc
from benchmarks import datasets
from stumpc.formats.images import find_images
from stumpc.model import Model, reference
from stumpc.trainers import AdaBoost

CHECKED = 4000  # hits, and as many other windows, of each photo


def train() -> Model:
    faces, others = datasets.faces("train", jitter=0.5).patches, datasets.background_patches(60_000)
    labels = np.arange(len(faces) + len(others)) < len(faces)
    start = time.process_time()
    model = AdaBoost(200, n_jobs=1).fit(np.concatenate([faces, others]), labels).model_
    print(f"trained on {len(labels):,} patches in {time.process_time() - start:.1f} CPU s")
    for name, patches in (
        ("FairFace test faces", datasets.faces("test").patches),
        ("patches of held-out backgrounds", datasets.background_patches(40_000, held_out=True)),
    ):
        accepted = reference.evaluate(model, patches).accepted
        print(f"accepts {accepted.mean():.2%} of {len(patches):,} {name}")
    return model


def scan_photos(model: Model) -> None:
    short = stumpc.shorten(model, datasets.background_patches(20_000, seed=1))
    detector, rng = stumpc.compile(short), np.random.default_rng(0)
    windows = checked = wrong = 0
    paths = []
    for photo in find_images([datasets.data_folder() / "photos"]):
        scan = detector.scan(photo)
        hits = set(scan.hits[["level", "column", "row"]].tolist())
        others = scan.sample(CHECKED, rng)
        places = np.concatenate([rng.permutation(scan.hits)[:CHECKED], others])
        found = [place in hits for place in places[["level", "column", "row"]].tolist()]
        wrong += np.count_nonzero(reference.evaluate(model, scan.patches(places)).accepted != found)
        windows, checked = windows + scan.windows, checked + len(places)
        paths.append(detector.path_lengths(scan.patches(others)).mean())
    print(f"scanned {windows:,} windows at a mean path of {np.mean(paths):.1f} tests")
    print(f"{wrong} of {checked:,} checked windows differ from the reference on the whole booster")


if __name__ == "__main__":
    booster = train()
    if sys.argv[1:]:
        stumpc.write(booster, sys.argv[1])
    scan_photos(booster)
