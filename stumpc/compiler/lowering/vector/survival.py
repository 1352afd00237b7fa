"""Measure which windows pass the filter's steps, on painted scenes that stand in for photos.

The scenes are "dead leaves": shapes of all sizes that hide one another, which have the edges and
the spectrum of natural images. They only guide the schedule, so they cannot change a result.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from stumpc.compiler.lowering.vector.checks import Step
from stumpc.model import Window
from stumpc.model.reference import descend
from stumpc.model.samples import Patches

_SIDE = 768
_LEAVES = 2500
_MOST_WINDOWS, _MOST_PIXELS = 4000, 4_000_000


def windows_of_scenes(window: Window) -> Patches:
    rng = np.random.default_rng(0)
    scene = np.pad(_scene(), ((0, window.height), (0, window.width)), "symmetric")
    count = min(_MOST_WINDOWS, _MOST_PIXELS // (window.width * window.height))
    every = np.lib.stride_tricks.sliding_window_view(scene, window.shape)
    return Patches(window, every[rng.integers(_SIDE, size=count), rng.integers(_SIDE, size=count)])


def survivors(steps: list[Step], windows: Patches) -> NDArray[np.bool_]:
    """For each step and window, whether it has passed that step and those before."""
    alive = np.zeros((len(steps), len(windows)), bool)
    going = np.flatnonzero(windows.usable)
    penalties = np.zeros(len(windows), np.int64)
    for index, step in enumerate(steps):
        for check in step if len(going) else ():
            penalties *= check.resumes
            for term in check.terms:
                penalties[going] += np.take(term.leaves, descend(term, windows, going)[0])
            alive[index, going] |= penalties[going] <= check.limit
        going = np.flatnonzero(alive[index])
    return alive


@cache
def _scene() -> NDArray[np.uint8]:
    rng = np.random.default_rng(0)
    canvas = Image.new("L", (_SIDE, _SIDE), 128)
    draw = ImageDraw.Draw(canvas)
    radii = np.sort(4 / rng.uniform(0.002, 1, _LEAVES) ** 0.65)[::-1] * np.ones((2, 1))
    radii *= np.exp(rng.normal(0, 0.6, radii.shape))
    centres, greys = rng.uniform(0, _SIDE, radii.shape), rng.normal(120, 55, _LEAVES).clip(0, 255)
    for index, box in enumerate(np.vstack([centres - radii, centres + radii]).T.tolist()):
        (draw.ellipse if index % 3 else draw.rectangle)(box, int(greys[index]))
    shading = Image.fromarray(rng.integers(0, 256, (_SIDE // 16,) * 2, np.uint8))
    lit = Image.blend(canvas, shading.resize(canvas.size, Image.Resampling.BICUBIC), 0.15)
    grain = rng.normal(0, 3, canvas.size)
    soft = np.asarray(lit.filter(ImageFilter.GaussianBlur(0.7)))
    return np.asarray((soft + grain).clip(0, 255), np.uint8)
