"""Cuts varied copies of each object, as the scan would see them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from stumpc.formats.images import Pixels
from stumpc.model import View
from stumpc.model.transforms import Transform
from stumpc.runtime.cell_scan import CellScan
from stumpc.runtime.detector import Detector
from stumpc.runtime.workers import Workers
from stumpc.trainers.augment.geometry import surroundings, turning, warped
from stumpc.trainers.augment.lighting import covered, recoloured
from stumpc.trainers.channels.layout import Layout
from stumpc.trainers.channels.scenes import Scene
from stumpc.trainers.settings import Settings
from stumpc.trainers.weak.kernels import Array

_MOST_COPIES = 400  # of one object
_COPIES_A_LOOK = 4  # copies that differ only in where the window lies
_REACH = 0.75  # of the window's sides, kept on each side of its centre
_LOOSE_SHIFT, _LOOSE_ZOOM = 0.11, 0.15
_LONGER = 2.0
_CELL_SHIFT = 0.5
_MIRROR = Transform(mirrored=True)


class Copies(NamedTuple):
    """The cells of windows that fit their objects, and of ones that lie beside them.

    `corrections` would move the edges of each `loose` window's box onto its object.
    """

    close: Array
    loose: Array
    corrections: Array

    @classmethod
    def joined(cls, parts: Sequence["Copies"]) -> "Copies":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def with_mirrored(self) -> "Copies":
        corrections = np.transpose(_MIRROR.edges(tuple(self.corrections.T)))
        mirrored = Copies(_MIRROR.cells(self.close), _MIRROR.cells(self.loose), corrections)
        return Copies.joined([self, mirrored])


@dataclass(frozen=True)
class Cutter:
    """`detector` only computes cells. `rates` has, for each view, the copies of each object."""

    detector: Detector
    layout: Layout
    settings: Settings
    rates: Array

    def cut(self, workers: Workers, scenes: Sequence[Scene], seed: int) -> list[Copies]:
        """The copies for each view."""
        none = np.empty((0, *self.layout.window.shape), np.uint8)
        parts = [[Copies(none, none, np.empty((0, 4)))] for _ in self.layout.views]
        tasks = ((scene, [self.settings.seed, seed, n]) for n, scene in enumerate(scenes))
        for found in workers.map(lambda task: list(self._of_scene(*task)), tasks):
            for number, copies in found:
                parts[number].append(copies)
        joined = map(Copies.joined, parts)
        return [own.with_mirrored() if self.settings.mirror else own for own in joined]

    def _of_scene(self, scene: Scene, seed: list[int]) -> Iterator[tuple[int, Copies]]:
        rng, numbers = (
            np.random.default_rng(seed),
            self.layout.nearest_views(scene.boxes, scene.labels),
        )
        wanted = self.rates[numbers].clip(max=_MOST_COPIES) / (1 + self.settings.mirror)
        counts = (wanted.clip(min=1) + rng.random(len(wanted))).astype(int)
        chosen = np.flatnonzero(rng.random(len(wanted)) < wanted.clip(min=self.rates[numbers] >= 1))
        image = scene.seen(self.layout.window.colour) if len(chosen) else None
        for box, number, count in zip(
            scene.boxes[chosen], numbers[chosen], counts[chosen], strict=True
        ):
            assert image is not None
            for copies in self._of_object(image, box, self.layout.views[number], count, rng):
                yield number, copies

    def _of_object(
        self, image: Pixels, box: Array, view: View, count: int, rng: np.random.Generator
    ) -> Iterator[Copies]:
        settings, shape, cell = self.settings, np.array(view.box[2:]), self.layout.window.cell
        window = np.array([self.layout.window.width, self.layout.window.height])
        centre, sides = _whole(box, shape, np.array(image.shape[1::-1]))
        # The longer side says more about an object's size: a walker's width is that of a stride.
        scale = math.exp(np.average(np.log(sides / shape), weights=shape**_LONGER))
        step = 1 << int(scale / 1.5).bit_length()  # the octave that a scan would take it from
        size = np.ceil(2 * _REACH * (window + 3 * cell) * scale / step).astype(int)
        around, centre = _surroundings(image, centre, size, settings.rotation, step)
        scale, sides = scale / step, sides / step
        shifts = np.maximum(settings.shift * shape, _CELL_SHIFT * cell * (settings.shift > 0))
        loose_shifts = _LOOSE_SHIFT * np.sqrt(shape * np.sqrt(shape.prod()))

        def places(many: int, shifts: Array, zoom: float) -> Array:
            draws = rng.uniform(-1, 1, (many, 4))
            scales = scale * np.exp(
                zoom * draws[:, 2:3] + settings.stretch * draws[:, 3:] * (1, -1)
            )
            corners = size / 2 + (draws[:, :2] * shifts - window / 2) * scales
            return np.hstack([corners, window * scales])

        for done in range(0, count, _COPIES_A_LOOK):
            many = min(count - done, _COPIES_A_LOOK)
            steps = turning(math.radians(settings.rotation * rng.uniform(-1, 1)))
            look = warped(around, centre, steps, tuple(size.tolist()), Image.Resampling.BICUBIC)
            if rng.random() < settings.occlusion:
                look = covered(look, sides, rng)
            scan = self.detector.scan(
                recoloured(np.asarray(look), settings.lighting, rng), threads=1
            )
            assert isinstance(scan, CellScan)
            close, loose = (
                places(many, shifts, settings.zoom),
                places(many, loose_shifts, _LOOSE_ZOOM),
            )
            cells = scan.cells_at(np.concatenate([close, loose]))
            edges = (size + np.array([[[-1]], [[1]]]) * np.sqrt(steps**2 @ sides**2)) / 2
            in_window = (edges - loose[:, :2]) * window / loose[:, 2:]
            corrections = in_window - np.array([[view.box[:2]], [view.box[:2] + shape]])
            yield Copies(cells[:many], cells[many:], np.hstack([*corrections]))


def _whole(box: Array, shape: Array, frame: Array) -> tuple[Array, Array]:
    """A box's centre and sides. One that the frame has cut short grows outward, to the shape."""
    first, last = box[:2].copy(), box[:2] + box[2:]
    missing = ((box[2:] / shape).max() * shape - box[2:]).clip(0, box[2:])
    first -= missing * (first <= 2)
    last += missing * (last >= frame - 2) * (box[:2] > 2)
    return (first + last) / 2, last - first


def _surroundings(
    image: Pixels, centre: Array, size: Array, degrees: float, step: int
) -> tuple[Image.Image, Array]:
    """Enough to cut `size` from after turning, and the centre in it."""
    reach = step * (size + size[::-1] * math.sin(math.radians(min(degrees, 90))) + 6) / 2
    return surroundings(image, centre, reach, np.array([step, step]))
