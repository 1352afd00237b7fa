"""Pools: a set of numbered features, together with the training samples to rate them on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from stumpc.model import Column, Columns, Feature, Plane, Window
from stumpc.model.features.lbp import LBP_RING
from stumpc.model.samples import Patches, Rows, Samples
from stumpc.trainers.boosting.weak import kernels
from stumpc.trainers.boosting.weak.catalogue import Catalogue
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.settings import Family

# Gives the gain of each numbered feature. It may be called from several threads at once.
Rater = Callable[[Array], Array]


class Pool(ABC):
    samples: Samples
    planes: Array  # what the kernel reads, indexed [point, sample]
    fewest_samples = 240  # on fewer, a rating says too little to prune by

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def feature(self, number: int) -> Feature: ...

    @abstractmethod
    def rater(self, chosen: Array | None, positive: Array, weights: Array, criterion: int) -> Rater:
        """Rate on the chosen samples, or on all. The labels and weights are those samples'."""

    def neighbours(self, numbers: Array) -> Array:
        """Features that are much like these."""
        return numbers[:0]

    @cached_property
    def _by_sample(self) -> Array:
        return kernels.gather(self.planes, np.arange(len(self.planes)))

    def _planes_of(self, chosen: Array | None) -> Array:
        return self.planes if chosen is None else kernels.gather(self._by_sample, chosen)


class ColumnPool(Pool):
    """Table columns, each cut into at most 256 bins of about equal counts."""

    def __init__(self, columns: Columns, rows: Array) -> None:
        self.samples = table = Rows(columns, rows)
        self.planes = np.array([_bin_by_rank(column) for column in table.data.T], np.uint8)

    def __len__(self) -> int:
        return len(self.planes)

    def feature(self, number: int) -> Feature:
        return Column(number)

    def rater(self, chosen: Array | None, positive: Array, weights: Array, criterion: int) -> Rater:
        codes = self._planes_of(chosen)
        return lambda numbers: kernels.rate_columns(numbers, codes, positive, weights, criterion)


def _bin_by_rank(values: Array) -> Array:
    _, rank, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= 256:
        return rank
    bins: Array = (np.cumsum(counts) - counts) * 255 // len(values)
    return bins[rank] + (rank > 0)  # so that a column that is nearly constant still has two bins


class PatchPool(Pool):
    """The Haar or LBP features of a window. Values are computed as needed, never stored."""

    def __init__(
        self, window: Window, patches: Array, family: Family = "haar", compact: bool = False
    ) -> None:
        self.samples = Patches(window, patches)
        prepared = self.samples.data
        self._catalogue = Catalogue(window, family, compact)
        self._norm = prepared.norm
        self._is_lbp = family == "lbp"
        shapes = self._catalogue.shapes
        planes = prepared[Plane.UPRIGHT]
        if any(shape.tilted for shape in shapes):
            planes = np.concatenate([planes, prepared[Plane.TILTED]])
        self.planes = planes.reshape(-1, len(patches))
        if self._is_lbp:
            self.fewest_samples = 4 * Pool.fewest_samples
            self._rects = np.array([(*cell, 1, 1) for cell in ((1, 1), *LBP_RING)])
        else:
            self._rects = np.array([[*shape.rects, (0,) * 5][:3] for shape in shapes])

    def __len__(self) -> int:
        return len(self._catalogue)

    def feature(self, number: int) -> Feature:
        return self._catalogue.feature(number)

    def neighbours(self, numbers: Array) -> Array:
        return self._catalogue.neighbours(numbers)

    def rater(self, chosen: Array | None, positive: Array, weights: Array, criterion: int) -> Rater:
        planes, places = self._planes_of(chosen), self._catalogue.places
        target = positive, weights.astype(np.float32), criterion
        if self._is_lbp:
            return lambda numbers: kernels.rate_lbp(places(numbers), self._rects, planes, *target)
        norm = self._norm if chosen is None else self._norm[chosen]
        return lambda numbers: kernels.rate_haar(
            places(numbers), self._rects, planes, norm, *target
        )
