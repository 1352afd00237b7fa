"""Finds background windows that a cascade still accepts, with the compiled scan.

A view is one background in one orientation. The miner takes views from a shuffled queue, and a
few hits from each, so that the negatives are varied. A view that gave all its hits never comes
back, since a longer cascade can find no others in it. Negatives that outlive a layer stay in
stock, so the late layers, where hits are rare, cost about one pass over the views in all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stumpc.formats.training.overlap import intersections, overlaps
from stumpc.formats.training.sources import Picture
from stumpc.model import Window
from stumpc.runtime.detector import Detector
from stumpc.runtime.scan import Scan
from stumpc.trainers.weak.kernels import Array

_FEWEST_VIEWS = 128  # that a full stock comes from, if there are as many
_PLENTY = 20  # where a view would give this many times its quota, one scale of it is enough
_MOST_PIXELS = 2_000_000  # in that one scale, which bounds the hits
_NEAR = 0.2  # a window that overlaps a box by more than this is not a negative


@dataclass
class Miner:
    """`queue` and `stock` are all its state. `rate` is the share of windows that last passed."""

    backgrounds: Sequence[Picture]
    queue: list[int]
    stock: Array
    rate: float = 1.0

    @classmethod
    def start(
        cls, backgrounds: Sequence[Picture], window: Window, orientations: int, seed: int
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
    ) -> int:
        """Bring the stock up to `wanted`, within one pass over the queue. Count the windows."""
        found = {patch.tobytes(): None for patch in self.stock}
        hits = windows = 0
        for views_left in range(len(self.queue), 0, -1):
            if len(found) >= wanted:
                break
            tell(len(found))
            view = self.queue.pop(0)
            quota = max(wanted // _FEWEST_VIEWS, (wanted - len(found)) // views_left) + 1
            pixels, boxes, ignored = self.view(view)
            whole = self.rate * pixels.size < _PLENTY * quota
            side = None if whole else self._random_size(pixels, rng)
            scan = detector.scan(
                pixels, min_size=side, max_size=side, threads=threads, nearest_size=True
            )
            places = hits_clear_of(scan, boxes, ignored)
            hits, windows = hits + len(places), windows + scan.windows
            if len(places) > quota or not whole:
                self.queue.append(view)
                places = places[rng.choice(len(places), min(quota, len(places)), replace=False)]
            found |= {patch.tobytes(): None for patch in scan.patches(places)}
        self.stock = np.frombuffer(b"".join(found), np.uint8).reshape(-1, *self.stock.shape[1:])
        if windows:
            self.rate = hits / windows
        return windows

    def view(self, number: int) -> tuple[Array, Array, Array]:
        """A view's pixels, its objects' boxes, and its ignored boxes."""
        turn, index = divmod(number, len(self.backgrounds))
        picture = self.backgrounds[index]
        pixels = picture.pixels()
        marked = np.empty((0, 4)) if picture.boxes is None else picture.boxes
        boxes = np.concatenate([marked, picture.ignored])
        if turn & 4:
            pixels, boxes = pixels.T, boxes[:, [1, 0, 3, 2]]
        for axis in (0, 1):  # x, then y
            if turn >> axis & 1:
                pixels = np.flip(pixels, 1 - axis)
                boxes[:, axis] = pixels.shape[1 - axis] - boxes[:, axis] - boxes[:, 2 + axis]
        return np.ascontiguousarray(pixels), boxes[: len(marked)], boxes[len(marked) :]

    def _random_size(self, pixels: Array, rng: np.random.Generator) -> tuple[int, int]:
        """A box size. Small ones are as much more likely as they have more windows."""
        height, width = self.stock.shape[1:]
        scale = max(1 / (1 - rng.random()), pixels.size / _MOST_PIXELS) ** 0.5
        return round(width * scale), round(height * scale)


def hits_clear_of(scan: Scan, boxes: Array, ignored: Array) -> Array:
    """The hits that neither match a box nor reach into an ignored one."""
    if not len(boxes) + len(ignored):
        return scan.hits
    windows = scan.boxes.astype(np.float64)
    clear = np.ones(len(windows), bool)
    for box in (*boxes, *ignored):
        clear &= overlaps(windows, box[None])[:, 0] <= _NEAR
    for box in ignored:
        clear &= intersections(windows, box[None])[:, 0] <= _NEAR * windows[:, 2] * windows[:, 3]
    return scan.hits[clear]
