"""The objects to learn, each cut out of its image with its pose and its shape.

Points are complex numbers, x + iy. A pose is a centre and a step: the move in the picture from the
centre to the object's right by its own size, which is the root of its box's area.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from stumpc.errors import Error
from stumpc.formats.images import Pixels
from stumpc.model.limits import MAX_LANDMARKS
from stumpc.trainers.weak.kernels import Array

_DETAIL = 64  # pixels: a larger object is reduced to this size
_SURROUNDED = 0.08  # the least share of the draws, for objects that are not mere crops
_REACH = 1.3  # of its size, kept on each side of its centre


@dataclass(frozen=True)
class Subjects:
    """`cuts` has a row for each: where its RGB values start in `pixels`, its width and its height.

    `sides` are the width and height of its box, as x + iy. They and the `landmarks` count in
    its own size from its centre. Landmarks that are not known are NaN.
    """

    pixels: Array
    cuts: Array
    centres: Array
    sizes: Array
    sides: Array
    landmarks: Array

    @classmethod
    def of(cls, objects: Iterable[tuple[Pixels, Array, Array]]) -> Self:
        """From each one's RGB image, box and landmarks (K, 2)."""
        patches, centres, sizes, sides, marks = zip(*(_cut(*each) for each in objects), strict=True)
        starts = np.cumsum([0, *(patch.size for patch in patches[:-1])])
        cuts = np.column_stack([starts, [patch.shape[1::-1] for patch in patches]])
        landmarks = np.full((len(marks), max(map(len, marks))), np.nan, complex)
        for row, own in zip(landmarks, marks, strict=True):
            row[: len(own)] = own
        landmarks = landmarks[:, np.isfinite(landmarks).any(0)]  # the others are another class's
        if landmarks.shape[1] > MAX_LANDMARKS:
            raise Error(f"an object may have at most {MAX_LANDMARKS} landmarks")
        pixels = np.concatenate([patch.ravel() for patch in patches])
        return cls(pixels, cuts, np.array(centres), np.array(sizes), np.array(sides), landmarks)

    def __len__(self) -> int:
        return len(self.cuts)

    def drawn(self, count: int, rng: np.random.Generator) -> Self:
        chosen = np.searchsorted(self._odds, rng.random(count) * self._odds[-1])
        names = "cuts", "centres", "sizes", "sides", "landmarks"
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def turns(self, landmarks: Array) -> Array:
        """How far each set of landmarks is turned to one side, or to the other if negative."""
        return np.asarray(self._skews(landmarks) @ self.sideways)

    @cached_property
    def longer_side(self) -> float:
        across = float(np.median(self.sides.real))
        return max(across, 1 / across)

    @cached_property
    def sideways(self) -> Array:
        """The direction in which landmarks differ most from their mirror images."""
        if not (skews := self._skews(self.landmarks)).size:
            return np.zeros(0)
        direction = np.linalg.eigh(skews.T @ skews)[1][:, -1]
        return np.asarray(direction * np.sign(direction[abs(direction).argmax()]))

    @cached_property
    def twins(self) -> Array:
        """For each landmark, the one that takes its place in a mirror."""
        mean = np.nanmean(self.landmarks, 0)
        return np.asarray(linear_sum_assignment(abs(mean[:, None] + mean.conj()))[1])

    def _skews(self, landmarks: Array) -> Array:
        return np.asarray(np.nan_to_num((landmarks + landmarks[:, self.twins].conj()).real))

    @cached_property
    def _odds(self) -> Array:
        """Running totals. Rare poses come up more often, and so do rare real surroundings."""
        turns = abs(self.turns(self.landmarks))
        odds = 1.0 + (turns > np.quantile(turns, 0.82)) + 2 * (turns > np.quantile(turns, 0.92))
        if (surrounded := self.cuts[:, 1:].min(1) > 1.8 * self.sizes).any():
            odds[surrounded] *= max(_SURROUNDED * odds.sum() / odds[surrounded].sum(), 1)
        return np.asarray(odds.cumsum())


def _cut(
    image: Pixels, box: Array, landmarks: Array
) -> tuple[Array, complex, float, complex, Array]:
    middle, size = box[:2] + box[2:] / 2, float(np.sqrt(box[2:].prod()))
    reach = _REACH * np.maximum(box[2:], size)
    left, top = np.floor(middle - reach).clip(0).astype(int).tolist()
    right, bottom = np.ceil(middle + reach).astype(int).tolist()
    patch, zoom = image[top:bottom, left:right], min(_DETAIL / size, 1)
    if zoom < 1:
        width, height = (max(int(side * zoom), 1) for side in patch.shape[1::-1])
        whole = 0, 0, min(width / zoom, patch.shape[1]), min(height / zoom, len(patch))
        patch = np.asarray(Image.fromarray(patch).resize((width, height), box=whole))
    marks = (landmarks.reshape(-1, 2) - middle) @ (1, 1j) / size
    return (
        patch,
        complex(*middle - (left, top)) * zoom,
        size * zoom,
        complex(*box[2:]) / size,
        marks,
    )
