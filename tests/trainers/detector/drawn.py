"""Annotated pictures of drawn objects, and settings that train on them in about a second."""

from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.data.samples import Sample
from tests.trainers.scenes import marks, textures

QUICK = {"max_learners": 32, "augment_to": 400, "negatives": 300, "effort": 0.3, "threads": 1}
POSES = {"strategy": "poses", "augment_to": 2000, "negatives": 2000, "max_learners": 150}


def scene(seed, kinds=("ring", "cross"), tints=None):
    """One object of each kind, of about 40 pixels. A tint is its red, green and blue."""
    rng = np.random.default_rng(seed)
    image, boxes = np.dstack([textures(1, 100, 80 * len(kinds), seed)[0]] * 3), []
    for place, kind in enumerate(kinds):
        height = int(rng.integers(38, 50))
        width, height = (72, 22) if kind == "bar" else (height, height)
        x, y = 80 * place + rng.integers(3, 78 - width), rng.integers(3, 97 - height)
        patch = np.asarray(_mark(kind, seed + place).resize((width, height)))[..., None]
        image[y : y + height, x : x + width] = patch * np.array(tints[place] if tints else 1)
        boxes.append((x, y, width, height))
    return Sample(image, np.array(boxes, float), labels=np.array(kinds))


def scenes(seeds, kinds=("ring", "cross"), tints=None, labels=None):
    return [replace(scene(n, kinds, tints), labels=np.array(labels or kinds)) for n in seeds]


def _mark(kind, seed):
    if kind not in ("left", "right"):
        return Image.fromarray(marks(1, seed, "cross" if kind == "cross" else "ring", 0.8)[0])
    arrow = Image.new("L", (40, 40), 60)
    pen = ImageDraw.Draw(arrow)
    pen.polygon([(3, 20), (20, 4), (20, 36)], 240)
    pen.rectangle((20, 15, 37, 25), 240)
    return arrow if kind == "left" else arrow.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def flag(seed):
    """A bright triangle on a dark plate, with its corners marked. Its tip leans a little."""
    rng = np.random.default_rng(seed)
    image, side = Image.fromarray(textures(1, 120, 120, seed)[0]), rng.uniform(38, 48)
    corner = 60 - side / 2 + rng.uniform(-4, 4, 2)
    points = corner + side * np.array([[0.15, 0.85], [0.85, 0.85], [rng.uniform(0.4, 0.6), 0.1]])
    pen = ImageDraw.Draw(image)
    pen.rectangle([*corner, *corner + side], 30)
    pen.polygon(points.ravel().tolist(), 230)
    return Sample(np.asarray(image), np.array([[*corner, side, side]]), landmarks=points[None])


SCENES, UNSEEN = scenes(range(20)), scenes(range(100, 110))
FLAGS, UNSEEN_FLAGS = list(map(flag, range(30))), list(map(flag, range(100, 106)))


def train(samples=SCENES, backgrounds=None, **options):
    return stumpc.train_cascade(samples, backgrounds, **QUICK | options)


@cache
def usual():
    return train()


@cache
def of_poses():
    return train(FLAGS, **POSES)


def map50(model, samples=UNSEEN, **options):
    return stumpc.evaluate(interpret(model), samples, **options).map50
