"""Cuts samples from augmented views of the images, with the scan that ships.

Each draw has its own seed, so neither threads nor a cluster change the result.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from stumpc.formats.images import pixels
from stumpc.runtime.cell_scan import CellScan
from stumpc.runtime.detector import Detector
from stumpc.runtime.workers import Workers
from stumpc.trainers.augment.pasting import ACROSS, mosaic
from stumpc.trainers.augment.scenes import Augmenter, Scene, draw_by_weight
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.detector.training_set import Part

Rng = np.random.Generator
Columns = tuple[Array, ...]  # with a row for each sample
Cut = Callable[[Scene, Rng], Columns]

_BACKGROUND_WEIGHT, _MOST_BACKGROUNDS = 0.5, 0.3  # each against a photo, and their share
_MOSAICS = 0.7, 0.4  # their share of the draws, if there are no other objects and if there are
_CROPS_A_MOSAIC = ACROSS**2 * 3 // 4
_PASTED_SIZES = 0.85, 3.0  # times the smallest that the scan looks for
_MOST_VIEWS = 16  # of one large image, which is then decoded only once for them all
_DRAWS_A_TASK = 8  # on a cluster


class Draw(NamedTuple):
    """A photo, or a background with the crops to paste on it."""

    scene: Scene
    crops: Sequence[Scene]
    size: float
    views: int
    rng: Rng

    def whole(self) -> Scene:
        return mosaic(self.crops, self.scene, self.size, self.rng) if self.crops else self.scene


@dataclass(frozen=True)
class Miner:
    part: Part
    augmenter: Augmenter
    smallest: float
    workers: Workers

    def mine(
        self, cut: Cut, views: int, each: int, rng: Rng, go_on: Callable[[float], bool]
    ) -> Columns:
        """Up to `each` samples from each view. `go_on` is told the share done, and may stop it."""
        columns, count, done = list[Array](), 0, 0
        work = partial(_cut_views, self.augmenter, cut)
        with closing(self.workers.map(work, self.draws(views, rng), _DRAWS_A_TASK)) as results:
            for more in (own for result in results for own in result):
                columns = columns or [np.empty((views * each, *c.shape[1:]), c.dtype) for c in more]
                for column, own in zip(columns, more, strict=True):
                    column[count : count + len(own)] = own
                count, done = count + len(more[0]), done + 1
                if not go_on(done / views):
                    break
        return tuple(column[:count] for column in columns)

    def draws(self, views: int, rng: Rng) -> Iterator[Draw]:
        photos = self.part.photos
        chosen = draw_by_weight(self._weights(photos), views, rng)
        pasted = bool(self.part.crops) * _MOSAICS[any(len(photo.objects) for photo in photos)]
        while views:
            (own,) = rng.spawn(1)
            photo = photos[chosen[views - 1]]
            room = math.prod(photo.size) // (2 * self.augmenter.side**2)
            count = min(max(room, 1), _MOST_VIEWS, views)
            draw = self.pasted(own) if own.random() < pasted else Draw(photo, (), 0, count, own)
            views -= draw.views
            yield draw

    def pasted(self, rng: Rng) -> Draw:
        crops, backgrounds = self.part.crops, self.part.backgrounds
        some = [crops[n] for n in draw_by_weight(self._crop_weights, _CROPS_A_MOSAIC, rng)]
        size = self.smallest * math.exp(rng.uniform(*np.log(_PASTED_SIZES)))
        return Draw(backgrounds[rng.integers(len(backgrounds))], some, size, 1, rng)

    @cached_property
    def _crop_weights(self) -> Array:
        return self._weights(self.part.crops)

    def _weights(self, scenes: Sequence[Scene]) -> Array:
        of_classes = self.augmenter.class_weights
        weights = np.array([of_classes[s.objects.class_ids].max(initial=0) for s in scenes])
        if (is_empty := weights == 0).any():
            most = _MOST_BACKGROUNDS / (1 - _MOST_BACKGROUNDS) * weights.sum() / is_empty.sum()
            weights[is_empty] = min(_BACKGROUND_WEIGHT, most or 1)
        return weights


def views_of(augmenter: Augmenter, draw: Draw) -> list[Scene]:
    scene = draw.whole()
    image = scene.pixels()
    return [augmenter.view(scene, image, draw.rng) for _ in range(draw.views)]


def scan_of(detector: Detector, view: Scene) -> CellScan:
    scan = detector.scan(pixels(view.source), threads=1)
    assert isinstance(scan, CellScan)
    return scan


def _cut_views(augmenter: Augmenter, cut: Cut, draw: Draw) -> list[Columns]:
    return [cut(view, draw.rng) for view in views_of(augmenter, draw)]
