"""Finds background windows that a cascade still accepts, with the compiled scan.

A view is one background in one orientation. The miner takes views from a shuffled queue, and a
few hits from each, so that the negatives are varied. A view that gave all its hits never comes
back, since a longer cascade can find no others in it. Negatives that outlive a layer stay in
stock, so the late layers, where hits are rare, cost about one pass over the views in all.

Workers scan the views ahead where hits are rare, which is where the time goes. Every random draw is
made here and in order, so neither threads nor a cluster change the result.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from stumpc.data.samples import Sample
from stumpc.model import Window
from stumpc.runtime.detector import Detector
from stumpc.runtime.scan import Scan
from stumpc.runtime.workers import open_workers
from stumpc.trainers.augment.views import View, look
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.clearance import clear_of

_FEWEST_VIEWS = 128  # that a full stock comes from, if there are as many
_PLENTY = 20  # where a view would give this many times its quota, one scale of it is enough
_MOST_PIXELS = 2_000_000  # in that one scale, which bounds the hits
_NEAR = 0.2  # a window that overlaps a box by more than this is not a negative
_MOST_SENT = 4 * _PLENTY  # times its quota, in patches that a worker sends back from one view
_VIEWS_A_TASK = 2  # on a cluster


@dataclass(frozen=True)
class _Hits:
    """The hits of one view, or of one scale of it. `cut` gives the patches of some `places`."""

    places: Array
    cut: Callable[[Array], Array]
    windows: int
    whole: bool = True


@dataclass
class Miner:
    """`queue` and `stock` are all its state. `rate` is the share of windows that last passed."""

    backgrounds: Sequence[Sample]
    queue: list[int]
    stock: Array
    rate: float = 1.0

    @classmethod
    def start(
        cls, backgrounds: Sequence[Sample], window: Window, orientations: int, seed: int
    ) -> Self:
        """Every image comes up as it is before any comes up mirrored, flipped or turned."""
        rng, count = np.random.default_rng(seed), len(backgrounds)
        queue = np.concatenate(
            [turn * count + rng.permutation(count) for turn in range(orientations)]
        )
        return cls(
            backgrounds, queue.tolist(), np.empty((0, window.height, window.width), np.uint8)
        )

    def keep(self, accepted: Array) -> None:
        """Drop the negatives that a new layer rejects."""
        self.stock = self.stock[accepted]
        # The layer was fitted to these, so a steeper fall is not believed until it is measured.
        self.rate *= max(len(self.stock) / max(len(accepted), 1), 0.25)

    def refill(
        self,
        detector: Detector,
        wanted: int,
        rng: np.random.Generator,
        threads: int,
        tell: Callable[[int], None],
        scheduler: object = None,
    ) -> int:
        """Bring the stock up to `wanted`, within one pass over the queue. Count the windows."""
        found = {patch.tobytes(): None for patch in self.stock}
        hits = windows = 0
        least = wanted // _FEWEST_VIEWS + 1
        scan_ahead = partial(_scan_ahead, detector, self.rate, least)
        with (
            open_workers(scheduler, threads) as workers,
            closing(
                workers.map(scan_ahead, map(self._place, [*self.queue]), _VIEWS_A_TASK)
            ) as ahead,
        ):
            for views_left in range(len(self.queue), 0, -1):
                if len(found) >= wanted:
                    break
                tell(len(found))
                view, quota = self.queue.pop(0), max(least, (wanted - len(found)) // views_left + 1)
                if not isinstance(scanned := next(ahead), _Hits):
                    scanned = self._scan_here(detector, scanned, quota, rng, threads)
                places = scanned.places
                hits, windows = hits + len(places), windows + scanned.windows
                if len(places) > quota or not scanned.whole:
                    self.queue.append(view)
                    places = places[rng.choice(len(places), min(quota, len(places)), replace=False)]
                found |= {patch.tobytes(): None for patch in scanned.cut(places)}
        self.stock = np.frombuffer(b"".join(found), np.uint8).reshape(-1, *self.stock.shape[1:])
        if windows:
            self.rate = hits / windows
        return windows

    def view(self, number: int) -> View:
        """A view's pixels, its objects' boxes, and its ignored boxes."""
        return look(*self._place(number))

    def _place(self, number: int) -> tuple[Sample, int]:
        """A view's picture and turn. A path is made absolute: workers run in other folders."""
        turn, index = divmod(number, len(self.backgrounds))
        picture = self.backgrounds[index]
        if isinstance(picture.source, Path):
            picture = replace(picture, source=picture.source.absolute())
        return picture, turn

    def _scan_here(
        self, detector: Detector, view: View, quota: int, rng: np.random.Generator, threads: int
    ) -> _Hits:
        pixels, boxes, ignored = view
        whole = self.rate * pixels.size < _PLENTY * quota
        side = None if whole else self._random_size(pixels, rng)
        scan = detector.scan(
            pixels, min_size=side, max_size=side, threads=threads, nearest_size=True
        )
        return _Hits(hits_clear_of(scan, boxes, ignored), scan.patches, scan.windows, whole)

    def _random_size(self, pixels: Array, rng: np.random.Generator) -> tuple[int, int]:
        """A box size. Small ones are as much more likely as they have more windows."""
        height, width = self.stock.shape[1:]
        scale = max(1 / (1 - rng.random()), pixels.size / _MOST_PIXELS) ** 0.5
        return round(width * scale), round(height * scale)


def _scan_ahead(
    detector: Detector, rate: float, quota: int, place: tuple[Sample, int]
) -> _Hits | View:
    """A worker's part: all the hits of a view if they are few, and otherwise the view itself."""
    pixels, boxes, ignored = view = look(*place)
    if rate * pixels.size >= _PLENTY * quota:
        return view
    scan = detector.scan(pixels, threads=1, nearest_size=True)
    if len(hits := hits_clear_of(scan, boxes, ignored)) > _MOST_SENT * quota:
        return view
    return _Hits(np.arange(len(hits)), partial(np.take, scan.patches(hits), axis=0), scan.windows)


def hits_clear_of(scan: Scan, boxes: Array, ignored: Array) -> Array:
    """The hits that neither match a box nor reach into an ignored one."""
    if not len(boxes) + len(ignored):
        return scan.hits
    return scan.hits[clear_of(scan.boxes, boxes, ignored, _NEAR)]
