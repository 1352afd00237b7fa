"""How much boxes overlap. Boxes are rows of x, y, width and height."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def intersections(these: NDArray[Any], those: NDArray[Any]) -> NDArray[np.float64]:
    """The area that each of these shares with each of those."""
    a, b = these[:, None].astype(np.float64), those[None].astype(np.float64)
    ends = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    sides = (ends - np.maximum(a[..., :2], b[..., :2])).clip(0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def overlaps(these: NDArray[Any], those: NDArray[Any]) -> NDArray[np.float64]:
    """Intersection over union, for each of these with each of those."""
    shared = intersections(these, those)
    areas = these[:, 2:].prod(1, np.float64)[:, None] + those[:, 2:].prod(1, np.float64)
    return np.asarray(shared / (areas - shared))
