"""Augments a whole image with its boxes, so that objects and background change in the same way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from PIL import Image

from stumpc.formats.images import ImageLike, Pixels, pixels
from stumpc.trainers.augment.camera import expose, occlude, turning, unpacked, warped
from stumpc.trainers.boosting.weak.kernels import Array

_LEAST_VISIBLE = 0.6  # of an object's box; with less in the view, it is ignored
_UNTURNED = 0.3  # the share of views that stay level, unless angles are to be learnt
_ROOM = 1.4  # times the longer side of the object that a view is to show
_MOST_ENLARGED = 2.0  # times the usual side of a view; to show more than that, it zooms out


@dataclass(frozen=True, eq=False)
class Objects:
    """`sides` are each one's own width and height, before it leans by its angle, in radians
    clockwise. `boxes` are upright, around the ellipse of those sides. Unknown landmarks are NaN."""

    boxes: Array
    class_ids: Array
    landmarks: Array
    sides: Array
    angles: Array

    @classmethod
    def upright(cls, boxes: Array, class_ids: Array, landmarks: Array) -> Self:
        return cls(boxes, class_ids, landmarks, boxes[:, 2:], np.zeros(len(boxes)))

    @classmethod
    def joined(cls, parts: Sequence["Objects"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    @property
    def centres(self) -> Array:
        return np.asarray(self.boxes[:, :2] + self.boxes[:, 2:] / 2)


@dataclass(frozen=True, eq=False)
class Scene:
    """An image, reduced `shrink` times, and what it shows, in those pixels.

    Only a `complete` scene, in which every object has a box, gives negatives.
    """

    source: ImageLike
    size: tuple[int, int]
    objects: Objects
    ignored: Array = field(default_factory=lambda: np.empty((0, 4)))
    complete: bool = True
    shrink: int = 1
    file: str = ""
    is_mirrored: bool = False  # against its source

    @classmethod
    def of(cls, image: Pixels, is_object: bool = False) -> Self:
        """A background, or the crop of one object."""
        size, count = (image.shape[1], image.shape[0]), int(is_object)
        boxes = np.array([[0.0, 0, *size]])[:count]
        return cls(
            image, size, Objects.upright(boxes, np.zeros(count, int), np.empty((count, 0, 2)))
        )

    def pixels(self) -> Pixels:
        image = reduced(opaque(self.source), self.shrink)
        return image[:, ::-1] if self.is_mirrored else image

    def mirrored(self) -> Self:
        """Of the boxes only: landmarks and angles stay as they are."""

        def flipped(boxes: Array) -> Array:
            return np.column_stack([self.size[0] - boxes[:, 0] - boxes[:, 2], boxes[:, 1:]])

        objects = replace(self.objects, boxes=flipped(self.objects.boxes))
        ignored = flipped(self.ignored)
        return replace(self, objects=objects, ignored=ignored, is_mirrored=not self.is_mirrored)


def opaque(source: ImageLike) -> Pixels:
    image = pixels(source)
    return image if image.ndim == 2 else image[..., :3]


def reduced(image: Pixels, times: int) -> Pixels:
    return image if times == 1 else np.asarray(Image.fromarray(image).reduce(times))


@dataclass(frozen=True)
class Augmenter:
    """A view is about `side` pixels wide and high, or the whole scene if that is smaller.

    It is mirrored, half of the time, if any class is `mirrored`. The objects of the other classes
    are then ignored, and each landmark changes places with its twin.
    """

    side: int
    class_weights: Array  # how much more often the objects of each class are shown
    mirrored: Array
    twins: Array
    quarter_turns: bool = False
    rotation: float = 0.0  # degrees each way
    always_turns: bool = False
    zoom: float = 0.0
    stretch: float = 0.0
    lighting: float = 0.0
    grey: float = 0.0  # the share of views without colour
    occlusion: float = 0.0  # the share of objects that are partly hidden

    def view(self, scene: Scene, image: Pixels, rng: np.random.Generator) -> Scene:
        """A random part of the scene, whose pixels these are."""
        objects = scene.objects
        is_mirrored = rng.random() < 0.5 and self._suits_a_mirror(objects)
        angle = self._angle(rng)
        zoom, stretch = np.exp(rng.uniform(-1, 1, 2) * (self.zoom, self.stretch))
        anchor, extent = self._anchor(scene, rng)
        zoom *= min(_MOST_ENLARGED * self.side / extent, 1)
        scales = zoom * np.array([stretch, 1 / stretch])
        matrix = turning(angle) * scales * (-1 if is_mirrored else 1, 1)

        whole = _bounds(np.array(scene.size), matrix)
        size = np.minimum(whole, max(self.side, zoom * extent)).astype(int).clip(1)
        room, middle = abs(whole - size) / 2, np.divide(scene.size, 2)
        offset = (matrix @ (anchor - middle) + rng.uniform(-0.4, 0.4, 2) * size).clip(-room, room)
        inverse = np.linalg.inv(matrix)
        centre = middle + inverse @ (offset + rng.uniform(-2, 2, 2))

        def moved(points: Array) -> Array:
            return np.asarray((points - centre) @ matrix.T + size / 2)

        given = np.concatenate([objects.boxes, scene.ignored])
        sides = _bounds(given[:, 2:], matrix)
        corners = moved(given[:, :2] + given[:, 2:] / 2) - sides / 2
        first, last = corners.clip(0, size), (corners + sides).clip(0, size)
        boxes, visible = np.hstack([first, last - first]), (last - first).prod(1) / sides.prod(1)
        kept = np.flatnonzero(visible[: len(objects)] > _LEAST_VISIBLE)
        kept = kept[self.mirrored[objects.class_ids[kept]]] if is_mirrored else kept
        visible[kept] = 0
        landmarks = moved(objects.landmarks[:, self.twins] if is_mirrored else objects.landmarks)
        angles = np.full(len(objects), angle)
        seen = Objects(boxes, objects.class_ids, landmarks, objects.sides * scales, angles)[kept]

        packed = warped(image, centre, inverse, (int(size[0]), int(size[1])))
        for box in seen.boxes[rng.random(len(seen)) < self.occlusion]:
            occlude(packed, box, rng)
        expose(packed, self.lighting, image.ndim == 2 or rng.random() < self.grey, rng)
        return replace(
            scene,
            source=unpacked(packed),
            size=packed.shape[::-1],
            objects=seen,
            ignored=boxes[visible > 0],
            shrink=1,
            is_mirrored=False,
        )

    def _suits_a_mirror(self, objects: Objects) -> bool:
        return bool((self.mirrored[objects.class_ids] if len(objects) else self.mirrored).any())

    def _angle(self, rng: np.random.Generator) -> float:
        leans = self.always_turns or rng.random() > _UNTURNED
        degrees = leans * rng.uniform(-self.rotation, self.rotation)
        return math.radians(degrees + 90 * rng.integers(4) * self.quarter_turns)

    def _anchor(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, float]:
        """A place that the view is to show, and how wide it must be for what lies there."""
        if not len(objects := scene.objects):
            return rng.random(2) * scene.size, 1.0
        chosen = draw_by_weight(self.class_weights[objects.class_ids], 1, rng)[0]
        return objects.centres[chosen], _ROOM * float(objects.sides[chosen].max())


def draw_by_weight(weights: Array, count: int, rng: np.random.Generator) -> Array:
    reach = weights.cumsum()
    return np.asarray(reach.searchsorted(rng.random(count) * reach[-1]))


def _bounds(sides: Array, matrix: Array) -> Array:
    """The width and height of ellipses with these axes, once the matrix has moved them."""
    return np.asarray(np.sqrt(sides**2 @ (matrix**2).T))
