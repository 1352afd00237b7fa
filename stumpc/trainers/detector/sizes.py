"""The sizes of object that the first stage looks for. A size is the root of a box's area."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stumpc.model import Model
from stumpc.model.views import SMALLEST_SCALE
from stumpc.trainers.boosting.weak.kernels import Array

SCALE_FACTOR = 1.414  # two levels to an octave
_LEVEL_SIZE = 20.0  # of an object at one of the levels
_SMALLEST = 7.0
_REACH = 1.19  # how much smaller than its own size a level finds objects in full
_GIVEN_UP = 0.03  # of the objects, with each class counting the same
_MOST_OF_A_CLASS = 0.2
_FEWEST_OF_A_CLASS = 5  # boxes that say something about its sizes
_ONE_DISTANCE = 2.5  # objects whose sizes differ less than this are not sought at every size


def level_for(size: float) -> float:
    """The size of the coarsest level that finds objects of this size."""
    levels = math.floor(2 * math.log2(size * _REACH / _LEVEL_SIZE))
    return float(max(_LEVEL_SIZE * 2 ** (levels / 2), _SMALLEST))


def smallest_size(sizes: Array, class_ids: Array) -> float:
    """Before any has been tried. A small class is kept however rare; a few tiny boxes are not."""
    counts = np.bincount(class_ids)
    weights = np.minimum(counts[class_ids] / _FEWEST_OF_A_CLASS, 1) / counts[class_ids]
    overall = np.quantile(sizes, _GIVEN_UP, weights=weights, method="inverted_cdf")
    classes = np.flatnonzero(counts >= _FEWEST_OF_A_CLASS)
    each = [np.quantile(sizes[class_ids == number], _MOST_OF_A_CLASS) for number in classes]
    caution = 1 - 0.8 / math.sqrt(len(sizes) + 4)  # few boxes say little about the next ones
    return float(caution * min([overall, *each]))


def rescaled(model: Model, times: float) -> Model:
    """For the same objects in images that are so many times as large."""

    def scaled(scale: float) -> float:
        return max(times * scale, SMALLEST_SCALE)

    views = (
        replace(view, min_scale=scaled(view.min_scale), max_scale=scaled(view.max_scale))
        for view in model.views
    )
    return replace(model, views=tuple(views))


def without_finest(model: Model, levels: int) -> Model:
    views = (replace(view, min_scale=view.min_scale * SCALE_FACTOR**levels) for view in model.views)
    return replace(model, views=tuple(views))


def largest_size(sizes: Sequence[float] | Array) -> float:
    low, high = np.quantile(sizes, (0.03, 0.97)).tolist()
    return float(2 * high) if high < _ONE_DISTANCE * low and len(sizes) >= 50 else math.inf
