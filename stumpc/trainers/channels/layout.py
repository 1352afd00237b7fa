"""Chooses from the boxes what to look for: the views, their window, and the sizes to scan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from stumpc.data.samples import Sample
from stumpc.errors import Error
from stumpc.model import CellWindow, Model, View
from stumpc.model.limits import MAX_VIEWS
from stumpc.model.refiners import BOX_UNIT
from stumpc.model.views import SMALLEST_SCALE
from stumpc.trainers.channels.scenes import labels_of
from stumpc.trainers.channels.trees import Region
from stumpc.trainers.weak.kernels import Array

_SIZE = 40.0  # of an object in the window, as the root of its area, in cells of 4
_SMALL = 48.0  # objects that are typically under this size have less detail, and get cells of 2
_TINY = 20.0, 24.0  # they then keep their least size, within these limits
_UNDER = 0.87  # of the small objects' size, where the scan starts
_CONTEXT = 3  # cells around an object that tests may read
_LONGEST = 8.0  # a box's long side over its short one
_ONE_SHAPE = 0.5  # how far the log of width over height may lie from its view's
_ODD_SHAPES = 0.15  # the share of a class that may fit none of its views
_FEWEST_FOR_A_VIEW = 25
_MOST_SHAPES = 4
_ONE_DISTANCE = 2.5  # objects whose sizes differ less than this are not sought at every size


class _Kind(NamedTuple):
    """One class in one shape, which is its width over its height, and the sizes to scan for."""

    label: str
    shape: float
    least: float
    typical: float
    most: float

    @property
    def sides(self) -> tuple[float, float]:
        return self.shape**0.5, self.shape**-0.5

    def view(self, window: CellWindow, size: float, shrink: int) -> View:
        w, h = (round(size * side * BOX_UNIT / 2) * 2 / BOX_UNIT for side in self.sides)
        least, most = (limit / size / shrink for limit in (self.least, self.most))
        box = (window.width - w) / 2, (window.height - h) / 2, w, h
        return View(self.label, box, min_scale=max(least, SMALLEST_SCALE), max_scale=max(most, 1))


@dataclass(frozen=True)
class Layout:
    """Every view's box lies in the middle of the one window. The views have no rules yet.

    Training sees the images reduced `shrink` times, and the views' scales count in those pixels.
    """

    window: CellWindow
    views: tuple[View, ...]
    shrink: int = 1
    context: int = _CONTEXT

    @classmethod
    def of(cls, pictures: Sequence[Sample], smallest: tuple[int, int] | None) -> Self:
        """`smallest` is the user's choice of the shape and the least size."""
        kinds, cropped = _kinds(pictures, smallest), _has_crops(pictures)
        least = min(kind.least for kind in kinds)
        is_small = min(kind.typical for kind in kinds) < _SMALL or least < _SIZE / 2
        cell, size = (2, min(max(least, _TINY[0]), _TINY[1])) if is_small else (4, _SIZE)
        shrink = 1 if cropped else 2 ** max(int(math.log2(least / size / 0.75)), 0)
        context = 0 if cropped else _CONTEXT
        largest = size * np.max([kind.sides for kind in kinds], 0)
        width, height = (cell * (np.rint(largest / cell).astype(int) + 2 * context)).tolist()
        window = CellWindow(width, height, cell, False)
        return cls(
            window, tuple(kind.view(window, size, shrink) for kind in kinds), shrink, context
        )

    @classmethod
    def beside(cls, model: Model, pictures: Sequence[Sample]) -> Self:
        """For more views in a model's window, as large as its own if they fit."""
        window = model.input
        assert isinstance(window, CellWindow)
        size, room = math.sqrt(math.prod(model.views[0].box[2:])), (window.width, window.height)
        kinds = _kinds(pictures, None)
        views = (kind.view(window, min(size, *np.divide(room, kind.sides)), 1) for kind in kinds)
        return cls(window, tuple(views), 1, 0 if _has_crops(pictures) else _CONTEXT)

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(str(view.label) for view in self.views))

    def in_colour(self, colour: bool) -> Self:
        return replace(self, window=replace(self.window, colour=colour))

    def region(self, views: Sequence[View], colour: bool) -> Region:
        """The cells around the boxes of these views."""
        channels, rows, columns = self.in_colour(colour).window.shape
        corner = np.min([view.box[:2] for view in views], 0) / self.window.cell
        left, top = (np.rint(corner).astype(int) - self.context).clip(0).tolist()
        return channels, slice(top, rows - top), slice(left, columns - left)

    def nearest_views(self, boxes: Array, labels: Array) -> Array:
        """For each box, the view of its class that is most like it in shape."""
        shapes = np.log([view.box[2] / view.box[3] for view in self.views])
        unlike = abs(np.log(boxes[:, 2] / boxes[:, 3])[:, None] - shapes)
        unlike[labels[:, None] != [view.label for view in self.views]] = np.inf
        return np.asarray(unlike.argmin(1))


def _has_crops(pictures: Sequence[Sample]) -> bool:
    return any(picture.boxes is None for picture in pictures)


def _kinds(pictures: Sequence[Sample], smallest: tuple[int, int] | None) -> list[_Kind]:
    sides = np.concatenate([picture.objects()[:, 2:] for picture in pictures])
    labels, kinds = np.concatenate([labels_of(picture) for picture in pictures]), []
    for label in np.unique(labels).tolist():
        own = sides[labels == label]
        least, most = _size_range(own, _has_crops(pictures))
        typical = float(np.median(np.sqrt(own.prod(1))))
        if smallest:
            own, least = np.array([smallest]), math.sqrt(math.prod(smallest))
        kinds += [
            _Kind(label, shape, least, typical, max(most, 2 * least)) for shape in _shapes(own)
        ]
    if len(kinds) > MAX_VIEWS:
        raise Error(f"a model holds {MAX_VIEWS} classes and shapes, and these need {len(kinds)}")
    return kinds


def _size_range(sides: Array, cropped: bool) -> tuple[float, float]:
    """The least and the most size to scan for, as the root of the area. Few boxes say little."""
    sizes = np.sqrt(sides.prod(1))
    low, high = np.quantile(sizes, (0.03, 0.97)).tolist()
    least = low * (_UNDER - 0.8 / math.sqrt(len(sizes) + 4))
    if cropped:  # they may have been resized
        return min(least, _SIZE), math.inf
    alike = high < _ONE_DISTANCE * low and len(sizes) >= 50
    return least, 2 * high if alike else math.inf


def _shapes(sides: Array) -> list[float]:
    """As few ratios of width to height as fit most of the boxes."""
    logs = np.log(sides[:, 0] / sides[:, 1]).clip(-math.log(_LONGEST), math.log(_LONGEST))
    centres = np.median(logs, keepdims=True)
    for count in range(2, _MOST_SHAPES + 1):
        if np.mean(abs(logs[:, None] - centres).min(1) > _ONE_SHAPE) <= _ODD_SHAPES:
            break
        trial = np.quantile(logs, (np.arange(count) + 0.5) / count)
        for _ in range(10):
            nearest = abs(logs[:, None] - trial).argmin(1)
            trial = np.array([np.median(logs[nearest == n]) for n in np.unique(nearest)])
        if np.unique(nearest, return_counts=True)[1].min() < _FEWEST_FOR_A_VIEW:
            break
        centres = trial
    return list(np.exp(centres).tolist())
