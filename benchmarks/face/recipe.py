"""Train the bundled `face`, as `make face` does. A run that was cut short resumes.

python -m benchmarks.face.recipe MODEL.json.gz
"""

import sys
import time
from dataclasses import replace

import stumpc
from benchmarks.face import data
from stumpc.data.samples import Sample

SETTINGS = {
    "strategy": "poses", "colour": True, "mirror": True, "overturned": True, "held_out": 0.08,
    "augment_to": 150_000, "negatives": 150_000, "max_learners": 1200, "learning_rate": 0.11,
}  # fmt: skip
SMALLEST = 21, 26
THRESHOLD = 25
CREDIT = (
    "Faces from FairFace by K. Kärkkäinen and J. Joo, CC BY 4.0, and from Flickr photos in COCO "
    "by T.-Y. Lin et al., CC BY 2.0 or without known restrictions"
)


def positives() -> list[Sample]:
    faces = data.fairface("train")
    crops = zip(faces["crops"], data.steady_boxes(faces), faces["landmarks"], strict=True)
    pictures = [Sample(crop, box[None], landmarks=marks[None]) for crop, box, marks in crops]
    return [*data.photos("people", least=16), *pictures]


def train(**changes) -> stumpc.Model:
    return stumpc.train_cascade(positives(), data.backgrounds(), SMALLEST, **SETTINGS | changes)


def finished(model: stumpc.Model) -> stumpc.Model:
    policy = replace(model.policy, min_neighbors=THRESHOLD)
    return replace(model, policy=policy, notes={"credit": CREDIT})


if __name__ == "__main__":
    start = time.process_time()
    model = train(output=sys.argv[1], on_layer=lambda layer: print(layer, flush=True))
    stumpc.write(finished(model), sys.argv[1])
    print(f"{sys.argv[1]}: {time.process_time() - start:.0f} CPU s")
