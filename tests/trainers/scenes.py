"""Generated training data: a dark ring on blotchy textures."""

import numpy as np
from scipy.ndimage import gaussian_filter

SIDE = 12


def textures(count, height=SIDE, width=SIDE, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, height, width))
    return np.clip(128 + 200 * gaussian_filter(noise, (0, 1.2, 1.2)), 0, 255).astype(np.uint8)


def marks(count, seed=1, kind="ring", strength=0.55):
    y, x = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
    ink = abs(np.hypot(x, y) - 4) < 1.2 if kind == "ring" else np.minimum(abs(x), abs(y)) < 1
    blend = (1 - strength) * textures(count, seed=seed) + strength * np.where(ink, 40, 215)
    return blend.astype(np.uint8)
