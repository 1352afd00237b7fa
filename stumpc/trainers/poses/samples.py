"""Endless varied sheets of objects and photos of their surroundings, as scans to cut cells from.

Each picture's draws have their own seed, so threads never change the result.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from stumpc.data.samples import classes_of
from stumpc.errors import Error
from stumpc.formats.images import Pixels
from stumpc.runtime.cell_scan import CellScan
from stumpc.runtime.detector import Detector
from stumpc.runtime.workers import Workers
from stumpc.trainers.augment.camera import compressed, expose
from stumpc.trainers.augment.views import EXACT_VIEWS, look
from stumpc.trainers.channels.scenes import Scene, as_seen, held_out_flags
from stumpc.trainers.clearance import clear_of
from stumpc.trainers.inputs import NO_NEGATIVES
from stumpc.trainers.job import Job
from stumpc.trainers.poses.sheets import ACROSS, Sheet, sheet_of
from stumpc.trainers.poses.subjects import Subjects
from stumpc.trainers.settings import Settings
from stumpc.trainers.weak.kernels import Array

Result = TypeVar("Result")
Rng = np.random.Generator

_NEAR = 0.15  # a box that overlaps an object by more than this is not a negative
_OWN_SCENES = 4  # times as often: what surrounds the objects is most like them
_UPRIGHT, _WARPED = 0.4, 0.3  # the shares of photos that are at most mirrored, and that are warped
_ROOM_A_NEGATIVE = 5  # the area that is searched for one, in objects of the least size
_LEAST_ROOM = 4  # in the same unit: an image with less beside its objects is only a crop
_GREY = 0.3  # the share of photos that are made grey; some already are
_TINIEST = 16.0


class Photo(NamedTuple):
    """`share` is its part of all the pixels that are searched."""

    pixels: Pixels
    boxes: Array
    ignored: Array
    share: float

    def is_clear(self, found: Array) -> Array:
        return clear_of(found.astype(float), self.boxes, self.ignored, _NEAR)


@dataclass(frozen=True)
class Samples:
    """`smallest` is the least size to find, in pixels."""

    subjects: Subjects
    scenes: Sequence[Scene]
    smallest: float
    settings: Settings
    workers: Workers
    is_held_out: bool = False

    @classmethod
    def parted(cls, scenes: Sequence[Scene], job: Job) -> tuple["Samples", "Samples"]:
        """Those to learn from, and those held out. With too few images, both have them all."""
        sizes = np.concatenate([np.sqrt(scene.boxes[:, 2:].prod(1)) for scene in scenes])
        least = math.sqrt(math.prod(job.window)) if job.window else 0.85 * np.quantile(sizes, 0.03)
        least, settings = max(float(least), _TINIEST), job.settings
        is_held = held_out_flags(scenes, classes_of(scenes), settings.held_out, settings.seed)

        def part(held: bool, wanted: Callable[[Scene], object]) -> list[Scene]:
            own = [s for s, flag in zip(scenes, is_held, strict=True) if flag == held and wanted(s)]
            return own or list(filter(wanted, scenes))

        def has_room(scene: Scene) -> bool:
            room = math.prod(scene.size) - scene.boxes[:, 2:].prod(1).max(initial=0)
            return scene.complete and room >= _LEAST_ROOM * least**2

        def samples(held: bool) -> Samples:
            subjects = Subjects.of(
                (image, *own)
                for scene in part(held, lambda scene: len(scene.boxes))
                for image in [scene.seen(True)]
                for own in zip(scene.boxes, scene.points(), strict=True)
            )
            apart = held and any(len(scene.boxes) for scene in compress(scenes, is_held))
            return cls(subjects, part(held, has_room), least, job.settings, job.threads, apart)

        if not any(map(has_room, scenes)):
            raise Error(NO_NEGATIVES)
        return samples(False), samples(True)

    def of_sheets(
        self, work: Callable[[Sheet, Rng], Result], copies: int, sizes: tuple[float, float],
        seed: Sequence[int],
    ) -> Iterator[Result]:  # fmt: skip
        """`work` on each sheet, until they have shown so many objects of these sizes in pixels."""

        def one(number: int) -> Result:
            rng = np.random.default_rng([self.settings.seed, *seed, number])
            size = math.exp(rng.uniform(*np.log(sizes)))
            background, angles = self._background(rng), self._tilts(rng, ACROSS**2)
            return work(sheet_of(self.subjects, background, size, angles, self.settings, rng), rng)

        return self.workers.map(one, range(math.ceil(copies / ACROSS**2)))

    def of_photos(
        self, work: Callable[[Photo, Rng], Result], share: float, seed: Sequence[int],
        plain: bool = False,
    ) -> Iterator[Result]:  # fmt: skip
        """`work` on this share of a search for negatives, in photos that vary unless `plain`."""
        pixels = share * self.settings.negatives * _ROOM_A_NEGATIVE * self.smallest**2
        times = [_OWN_SCENES if len(scene.boxes) else 1 for scene in self.scenes]
        pool = np.repeat(np.arange(len(times)), times)
        areas = np.array([math.prod(scene.size) for scene in self.scenes])
        rounds = min(math.ceil(pixels / areas[pool].sum()), 2 if plain else 50)
        rng = np.random.default_rng([self.settings.seed, *seed])
        order = np.concatenate([rng.permutation(pool) for _ in range(rounds)])
        order = order[: np.searchsorted(areas[order].cumsum(), pixels) + 1]
        shares = areas / areas[order].sum()

        def one(task: tuple[int, int]) -> Result:
            rng = np.random.default_rng([self.settings.seed, *seed, task[0]])
            return work(self._photo(self.scenes[task[1]], shares[task[1]], rng, plain), rng)

        return self.workers.map(one, enumerate(order.tolist()))

    def _photo(self, scene: Scene, share: float, rng: Rng, plain: bool) -> Photo:
        turn = rng.integers(2 if plain or rng.random() < _UPRIGHT else EXACT_VIEWS)
        turn += EXACT_VIEWS * rng.integers(1, 1000) * (not plain and rng.random() < _WARPED)
        pixels, boxes, ignored = look(scene, int(turn), False)
        pixels = as_seen(pixels, True)
        if not plain:
            pixels = pixels.copy()
            expose(
                pixels[None], self.smallest * rng.uniform(1, 4), self.settings.lighting, _GREY, rng
            )
            pixels = compressed(pixels, rng)
        return Photo(pixels, boxes, ignored, share)

    def _tilts(self, rng: Rng, count: int) -> Array:
        """Half are nearly upright, as most objects are."""
        most = self.settings.rotation
        anywhere, near = rng.uniform(-1, 1, count) * (most + 3), rng.normal(0, min(most, 9), count)
        return np.where(rng.random(count) < 0.5, anywhere, near)

    def _background(self, rng: Rng) -> Pixels:
        """Upside down, so that none of its own objects counts."""
        return as_seen(self.scenes[int(rng.integers(len(self.scenes)))].pixels(), True)[::-1]


def cell_scan(detector: Detector, pixels: Pixels) -> CellScan:
    scan = detector.scan(pixels, threads=1)
    assert isinstance(scan, CellScan)
    return scan


def as_poses(centres: Array, steps: Array) -> Array:
    return np.column_stack([centres, steps]).view(np.float64)
