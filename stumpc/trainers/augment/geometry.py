"""The one affine warp, on Pillow."""

import math

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from stumpc.trainers.weak.kernels import Array


def turning(radians: float) -> Array:
    cosine, sine = math.cos(radians), math.sin(radians)
    return np.array([[cosine, -sine], [sine, cosine]])


def warped(
    image: Image.Image, centre: ArrayLike, steps: Array, size: tuple[int, int]
) -> Image.Image:
    """The columns of `steps` are the moves in `image` for one pixel right and one down."""
    (a, b), (d, e) = steps.tolist()
    x, y = np.asarray(centre).tolist()
    matrix = a, b, x - (a * size[0] + b * size[1]) / 2, d, e, y - (d * size[0] + e * size[1]) / 2
    return image.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
