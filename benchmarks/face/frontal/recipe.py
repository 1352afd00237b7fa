"""Train the bundled `face-frontal`, as `make face-frontal` does.

python -m benchmarks.face.frontal.recipe MODEL.json.gz
"""

import sys
import time
from dataclasses import replace

import numpy as np

import stumpc
from benchmarks import datasets
from benchmarks.face.frontal import scenes
from stumpc.data.samples import Sample
from stumpc.trainers.augment.views import look
from stumpc.trainers.cascade.votes import votes_needed

SETTINGS = {
    "features": "haar", "depth": 2, "learning_rate": 0.6, "haste": 1.15, "slack": 2.0,
    "negatives": 20_000, "max_false_alarm": 0.35, "min_hit_rate": 0.997, "max_learners": 70,
    "stages": 19, "min_false_rate": 0.0, "orientations": 24,
    "augment_to": 400_000, "rotation": 15.0, "shift": 0.045, "zoom": 0.09, "stretch": 0.08,
    "occlusion": 0.08,
}  # fmt: skip
SCALE_FACTOR = 1.25
FALSE_BOXES = 0.04  # for each 640x480 pixels of the validation negatives
CREDIT = "Faces from FairFace by K. Kärkkäinen and J. Joo, CC BY 4.0"
_MARGIN = 8  # the crops end close to the face, so turned copies need a mirrored surround


def positives() -> list[Sample]:
    """FairFace's frontal training faces, and its turned ones twice."""
    pictures = []
    for which in ("train", "poses_train", "poses_train"):
        crops, centres, sides, (_, poses) = datasets.framed(which)
        wanted = (which == "train") | (abs(poses) == 1)
        for crop, centre, side in zip(crops[wanted], centres[wanted], sides[wanted], strict=True):
            box = np.array([[*(centre - side / 2 + _MARGIN), side, side]])
            pictures.append(Sample(np.pad(crop, _MARGIN, "reflect"), box))
    return pictures


def train(**changes) -> stumpc.Model:
    model = stumpc.train_cascade(
        positives(), datasets.background_paths(), (24, 24),
        fully_labelled=False, **SETTINGS | changes,
    )  # fmt: skip
    model = replace(model, policy=replace(model.policy, scale_factor=SCALE_FACTOR))
    views = (look(Sample(image), 0) for image in scenes.validation_negatives())
    votes = votes_needed(stumpc.compile(model), views, FALSE_BOXES)
    policy = replace(model.policy, min_neighbors=votes)
    return replace(model, policy=policy, name="face", notes={"credit": CREDIT})


if __name__ == "__main__":
    start = time.process_time()
    stumpc.write(train(on_layer=print), sys.argv[1])
    print(f"{sys.argv[1]}: {time.process_time() - start:.0f} CPU s")
