"""The data and the training of the demo: one face from a portrait, and scenes drawn at random."""

from dataclasses import replace

import numpy as np
from matplotlib.cbook import get_sample_data
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from stumpc.compiler.pipeline import interpret
from stumpc.model import Model
from stumpc.progress import Report, silent
from stumpc.trainers import AdaBoost

Patches = NDArray[np.uint8]

SIDE = 20
_FACE = (265, 210, 190)  # the centre and the side of the face in the portrait
_LEARNERS = 40
_MINING_ROUNDS = 2


def portrait() -> Image.Image:
    """The public-domain portrait of Grace Hopper that matplotlib ships."""
    return Image.open(str(get_sample_data("grace_hopper.jpg", asfileobj=False))).convert("RGB")


def scene(rng: np.random.Generator, portraits: int) -> Image.Image:
    """Coloured shapes, with copies of the portrait in a row before them."""
    picture = Image.new("RGB", (640, 480), "grey")
    pen = ImageDraw.Draw(picture)
    for size in np.geomspace(300, 8, 500):
        x, y = rng.uniform(-size / 2, picture.size)
        width, height = size * rng.uniform(0.2, 1, 2)
        draw = pen.ellipse if rng.integers(2) else pen.rectangle
        draw((x, y, x + width, y + height), tuple(map(int, rng.integers(0, 256, 3))))
    picture, left = picture.filter(ImageFilter.GaussianBlur(1.5)), 20
    for width in rng.permutation(np.linspace(110, 250, portraits).astype(int)):
        copy = ImageOps.contain(portrait(), (width, picture.height))
        picture.paste(copy, (left, int(rng.integers(10, picture.height - copy.height - 10))))
        left += width + 30
    return picture


def faces(rng: np.random.Generator, count: int) -> Patches:
    """The portrait's face, a little shifted, scaled, turned and noisy."""
    small, patches = portrait().convert("L").reduce(4), []
    for _ in range(count):
        x, y, side = np.array(_FACE) / 4 + rng.normal(0, (1.2, 1.2, 2))
        turned = small.rotate(rng.normal(0, 4), Image.Resampling.BILINEAR, center=(x, y))
        box = (x - side / 2, y - side / 2, x + side / 2, y + side / 2)
        patches.append(turned.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))
    noisy = np.array(patches) + rng.normal(0, 10, (count, SIDE, SIDE))
    return np.asarray(noisy.clip(0, 255), np.uint8)


def windows(rng: np.random.Generator, image: Image.Image, count: int) -> Patches:
    """Squares of any size from anywhere in the image, as patches."""
    grey, patches = image.convert("L"), []
    for side in SIDE * 1.1 ** rng.integers(0, 24, count):
        x, y = rng.uniform(0, np.array(grey.size) - side)
        box = (x, y, x + side, y + side)
        patches.append(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))
    return np.array(patches)


def train(rng: np.random.Generator, report: Report = silent) -> Model:
    """Boost stumps, add the windows that fool them to the negatives, and boost again."""
    faceless, (x, y, side) = portrait(), _FACE
    faceless.paste("grey", (x - side // 3, y - side // 3, x + side // 3, y + side // 3))
    backgrounds = [faceless, *(scene(rng, 0) for _ in range(5))]
    positives = faces(rng, 1000)
    negatives = [windows(rng, image, 300) for image in backgrounds]

    def boost() -> Model:
        patches = np.concatenate([positives, *negatives])
        is_face = np.arange(len(patches)) < len(positives)
        model: Model = AdaBoost(_LEARNERS).fit(patches, is_face).model_
        return replace(model, name="demo")

    for done in range(_MINING_ROUNDS):
        report("training", done, _MINING_ROUNDS + 1)
        detector = interpret(boost())
        for scan in map(detector.scan, backgrounds):
            negatives.append(scan.patches(rng.permutation(scan.hits)[:300]))
    return boost()


def samples(rng: np.random.Generator) -> Patches:
    """New patches, one in ten a face."""
    return np.concatenate([faces(rng, 600), windows(rng, scene(rng, 0), 5400)])
