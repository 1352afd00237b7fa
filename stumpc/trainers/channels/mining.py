"""Finds, for every view at once, windows that the model accepts and should not.

Each image's draws have their own seed, so neither threads nor a cluster change the result.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from stumpc.runtime.detector import Detector
from stumpc.runtime.scan import Hits, boxes_of
from stumpc.runtime.workers import Workers
from stumpc.trainers.augment.views import look
from stumpc.trainers.channels.scenes import Scene, as_seen
from stumpc.trainers.clearance import clear_of
from stumpc.trainers.weak.kernels import Array

_NEAR = 0.3  # a window that overlaps an object by more than this is not a negative
_FEWEST_IMAGES = 150  # that a full set of negatives comes from
_MIX = 4.0  # so many neighbouring turns are shuffled together
_MOST_PIXELS = 1 << 21  # of one image, at the smallest scale; a larger one gives a random part
# Upright turns come first, plain and then warped, since they are what a scan will meet.
_TURNS = (0, 1, 8, 9, 16, 17, 2, 3, 24, 25, 4, 5, 32, 33, 6, 7)


class Mined(NamedTuple):
    cells: list[Array]  # for each view
    hits: int  # false ones
    windows: int


@dataclass(frozen=True)
class Miner:
    """Without `labels` it draws windows at random, for the first tests that all views share."""

    detector: Detector
    colour: bool
    labels: tuple[str, ...]
    least_scale: float
    seed: tuple[int, ...]

    def mine(
        self, workers: Workers, places: Sequence[tuple[Scene, int]], wanted: int,
        go_on: Callable[[int], bool],
    ) -> Mined:  # fmt: skip
        """Up to `wanted` for each view. `go_on` is told the number so far, and may stop it."""
        area = np.array([np.prod(scene.size) for scene, _ in places], float)
        shares = area / area[:_FEWEST_IMAGES].sum()
        tasks = ((n, *place, int(wanted * shares[n]) + 1) for n, place in enumerate(places))
        found, counts = [], np.zeros(max(len(self.labels), 1), int)
        with closing(workers.map(self._mine_one, tasks, 4)) as results:
            for result in results:
                cells = [
                    own[: wanted - count] for own, count in zip(result.cells, counts, strict=True)
                ]
                found.append(result._replace(cells=cells))
                counts += list(map(len, cells))
                if counts.min() >= wanted or not go_on(int(counts.sum())):
                    break
        parts, hits, windows = zip(*found, strict=True)
        return Mined(list(map(np.concatenate, zip(*parts, strict=True))), sum(hits), sum(windows))

    def _mine_one(self, task: tuple[int, Scene, int, int]) -> Mined:
        number, scene, turn, quota = task
        rng = np.random.default_rng([*self.seed, number])
        # In a negative of the picture, a black piece would pass for a white one.
        pixels, boxes, ignored = look(self._part_of(scene, rng), turn, inverts=not len(scene.boxes))
        scan = self.detector.scan(as_seen(pixels, self.colour), threads=1)

        def false(hits: Hits, objects: Array) -> Hits:
            return hits[clear_of(boxes_of(hits), objects, ignored, _NEAR)]

        if self.labels:
            views = scan.hits["view"]
            found = [
                false(scan.hits[views == view], boxes[scene.labels == label])
                for view, label in enumerate(self.labels)
            ]
        else:
            found = [false(scan.sample(2 * quota, rng), boxes)]
        cells = [scan.patches(hits[rng.permutation(len(hits))[:quota]]) for hits in found]
        return Mined(cells, sum(map(len, found)), scan.windows)

    def _part_of(self, scene: Scene, rng: np.random.Generator) -> Scene:
        side = int(_MOST_PIXELS**0.5 * self.least_scale)
        if np.prod(scene.size) <= side * side:
            return scene
        x, y = rng.integers(np.maximum(np.subtract(scene.size, side), 0) + 1).tolist()
        part, move = scene.pixels()[y : y + side, x : x + side], (x, y, 0, 0)
        return replace(
            scene, source=part, shrink=1, boxes=scene.boxes - move, ignored=scene.ignored - move
        )


def places_to_mine(
    scenes: Sequence[Scene], orientations: int, pixels: float, rng: np.random.Generator
) -> list[tuple[Scene, int]]:
    """Scenes and their turns, in a random order that favours plain turns, up to so many pixels."""
    usable = [scene for scene in scenes if scene.complete]
    turns = list(islice(_turns(), orientations))
    lateness = np.arange(len(turns))[:, None] + _MIX * rng.random((len(turns), len(usable)))
    places = []
    for place in np.argsort(lateness, axis=None).tolist():
        turn, index = divmod(place, len(usable))
        places.append((usable[index], turns[turn]))
        if (pixels := pixels - np.prod(usable[index].size) - 20_000) < 0:
            break
    return places


def _turns() -> Iterator[int]:
    yield from _TURNS
    yield from (turn for turn in range(10, 10_000) if turn not in _TURNS)
