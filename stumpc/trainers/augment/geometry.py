"""The one affine warp, on Pillow."""

import math

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from stumpc.trainers.weak.kernels import Array


def turning(radians: float) -> Array:
    cosine, sine = math.cos(radians), math.sin(radians)
    return np.array([[cosine, -sine], [sine, cosine]])


def surroundings(
    pixels: Array, centre: Array, reach: Array, step: Array
) -> tuple[Image.Image, Array]:
    """What lies within `reach`, reduced `step` times, and the centre in it. Edges repeat."""
    first, last = np.floor(centre - reach).astype(int), np.ceil(centre + reach).astype(int)
    rows, columns = (np.arange(first[axis], last[axis]) for axis in (1, 0))
    left, right = columns[[0, -1]].clip(0, pixels.shape[1] - 1)
    band = pixels[rows.clip(0, len(pixels) - 1), left : right + 1]
    region = band.take(columns - left, 1, mode="clip")
    return Image.fromarray(region).reduce(tuple(step)), (centre - first) / step


def warped(
    image: Image.Image,
    centre: ArrayLike,
    steps: Array,
    size: tuple[int, int],
    resampling: Image.Resampling = Image.Resampling.BILINEAR,
) -> Image.Image:
    """The columns of `steps` are the moves in `image` for one pixel right and one down."""
    (a, b), (d, e) = steps.tolist()
    x, y = np.asarray(centre).tolist()
    matrix = a, b, x - (a * size[0] + b * size[1]) / 2, d, e, y - (d * size[0] + e * size[1]) / 2
    return image.transform(size, Image.Transform.AFFINE, matrix, resampling)
