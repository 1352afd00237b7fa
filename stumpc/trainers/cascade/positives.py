"""Cuts positives to the window, and adds varied copies of them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from stumpc.data.samples import Sample
from stumpc.errors import require
from stumpc.formats.images import grey, pixels
from stumpc.trainers.augment.camera import (
    degrade,
    expose,
    greys,
    occlude,
    packed_greys,
    turning,
    warped,
)
from stumpc.trainers.augment.pasting import mosaic, trimmed
from stumpc.trainers.augment.scenes import Augmenter, Scene, opaque
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.settings import Settings

_USUAL_AREA = 24 * 24
_MOST_COPIES = 50
_MARGIN = 0.25  # of the box, kept on each side for the copies to shift and turn into
_DETAIL = 2  # larger objects are first shrunk to this many times the window
_EXPOSURE = 1.3  # more than scenes get, since a window is normalised for its contrast
_AT_ONCE = 1024  # patches
_PASTED_SCENES, _PASTED_SIZES = 400, (24, 50)
_SLANTING = Augmenter(
    256, np.ones(1), np.zeros(1, bool), np.empty(0, int), rotation=12, stretch=0.15, lighting=1
)


def fitting_window(pictures: Sequence[Sample]) -> tuple[int, int]:
    """A window of about 24x24 pixels in area, shaped like the typical positive."""
    width, height = np.concatenate([picture.objects()[:, 2:] for picture in pictures]).T
    stretch = math.sqrt(np.median(width / height))
    side = math.sqrt(_USUAL_AREA)
    return max(round(side * stretch), 6), max(round(side / stretch), 6)


def count_objects(pictures: Sequence[Sample]) -> int:
    return sum(1 if picture.boxes is None else len(picture.boxes) for picture in pictures)


def pasted(crops: Sequence[Sample], backgrounds: Sequence[Sample], seed: int) -> list[Sample]:
    """Annotated scenes from a few pictures of a flat object, as opencv_createsamples makes them."""
    require(backgrounds, "training from a few crops needs backgrounds to paste them on")
    rng, samples = np.random.default_rng([seed, 2]), []
    flats = [Scene.of(trimmed(pixels(crop.source)), is_object=True) for crop in crops]
    for number in range(_PASTED_SCENES):
        background = Scene.of(opaque(backgrounds[int(rng.integers(len(backgrounds)))].source))
        size = rng.uniform(*_PASTED_SIZES)
        scene = mosaic([flats[number % len(flats)]], background, size, rng)
        view = _SLANTING.view(scene, scene.pixels(), rng)
        samples.append(Sample(grey(view.source), view.objects.boxes, view.ignored))
    return samples


def cut_positives(pictures: Sequence[Sample], size: tuple[int, int], settings: Settings) -> Array:
    """Each object as it is, then the varied copies; every other copy is mirrored."""
    count = count_objects(pictures)
    extra = min(max(settings.augment_to - count, 0), count * _MOST_COPIES)
    rng = np.random.default_rng(settings.seed)
    patches = np.empty((count + extra, size[1], size[0]), np.uint8)
    limits = np.array([settings.shift, settings.shift, settings.zoom, settings.rotation])
    if settings.sparse and settings.shift:  # an object may lie a pixel from the nearest window
        limits[:2] = np.maximum(limits[:2], np.minimum(1 / np.array(size), _MARGIN))
    stretches = 1 + settings.stretch * rng.spawn(1)[0].uniform(-1, 1, len(patches))
    for place, (scene, box) in zip(rng.permutation(count), _scenes(pictures, size), strict=True):
        patches[place] = _sample(scene, box, size, np.zeros(4))
        for copy, slot in enumerate(range(place + count, len(patches), count)):
            stretched = box * (1, 1, stretches[slot], 1 / stretches[slot])
            patch = _sample(scene, stretched, size, limits * rng.uniform(-1, 1, 4))
            patches[slot] = patch[:, ::-1] if settings.mirror and copy % 2 == 0 else patch
    return patches


def vary(patches: Array, lighting: float, occlusion: float, seed: int) -> None:
    """Change the patches in place. `occlusion` is the share that get a part covered."""
    rng, (_, height, width) = np.random.default_rng([seed, 1]), patches.shape
    for first in range(0, len(patches), _AT_ONCE):
        stack = packed_greys(patches[first : first + _AT_ONCE])
        for number in np.flatnonzero(rng.random(len(stack)) < occlusion):
            box = np.array([0, number * height, width - 1, height - 1])
            occlude(stack.reshape(-1, width), box, rng)  # by a part of the other patches
        for patch in stack if lighting else ():
            expose(patch, _EXPOSURE * lighting, True, rng)
            degrade(patch, lighting, rng)
        patches[first : first + _AT_ONCE] = greys(stack)


def _scenes(pictures: Sequence[Sample], size: tuple[int, int]) -> Iterator[tuple[Array, Array]]:
    """Each object with its surroundings, and its centre, width and height there."""
    for picture in pictures:
        if picture.boxes is not None and not len(picture.boxes):
            continue
        image = picture.pixels()
        for box in picture.objects(image):
            centre, extent = box[:2] + box[2:] / 2, box[2:]
            if picture.boxes is not None:
                # A scan cannot stretch, so a box takes the window's shape and keeps its area.
                extent = np.array(size) * math.sqrt(extent.prod() / math.prod(size))
            yield _surroundings(image, centre, extent, size)


def _surroundings(
    image: Array, centre: Array, extent: Array, size: tuple[int, int]
) -> tuple[Array, Array]:
    reach = math.hypot(*extent) * (0.5 + _MARGIN) + 2
    step = np.maximum(extent // (_DETAIL * np.array(size)), 1).astype(int)
    left, top = corner = (centre - reach).astype(int).clip(0)
    right, bottom = np.ceil(centre + reach).astype(int)
    region = Image.fromarray(image[top:bottom, left:right]).reduce(tuple(step))
    return np.asarray(region), np.concatenate([centre - corner, extent]) / np.tile(step, 2)


def _sample(scene: Array, box: Array, size: tuple[int, int], change: Array) -> Array:
    (x, y, width, height), (right, down, zoom, degrees) = box.tolist(), change.tolist()
    scales = np.array([[width * (1 + zoom) / size[0]], [height * (1 + zoom) / size[1]]])
    centre = np.array([x + right * width, y + down * height])
    return greys(warped(scene, centre, scales * turning(math.radians(degrees)), size))
