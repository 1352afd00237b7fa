"""Generated footage: one texture that moves over another."""

import numpy as np
from PIL import Image

from tests.trainers.scenes import textures


def _blobs(seed, width, height, cell):
    coarse = textures(1, height // cell, width // cell, seed)[0]
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def frame(box=None, look=1):
    scene = _blobs(0, 200, 150, 3)
    if box:
        scene.paste(_blobs(look, 60, 60, 3).resize(box[2:]), box[:2])
    return np.asarray(scene)


def stroll(count=20):
    boxes = [(30 + 3 * t, 40 + t, 40, 40) for t in range(count)]
    return [frame(box) for box in boxes], boxes
