"""Scenes made from one or a few pictures of a flat object, as opencv_createsamples makes them."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from stumpc.data.samples import Sample
from stumpc.errors import Error
from stumpc.formats.images import pixels
from stumpc.trainers.augment.geometry import turning, warped
from stumpc.trainers.augment.lighting import recoloured

_SCENES = 400
_SIZES = 32, 100  # of an object, as the root of its area
_SLANT = 0.15  # how far it stretches and shears, as when seen from a side
_LEAST_TURN = 12.0  # degrees each way


def pasted(
    objects: Sequence[Sample], backgrounds: Sequence[Sample], degrees: float, seed: int
) -> list[Sample]:
    """Each scene is part of a background with one object on it. Transparent pixels stay clear."""
    if not backgrounds:
        raise Error("training from a few crops needs backgrounds to paste them on")
    rng, sources = np.random.default_rng([seed, 2]), [_source(picture) for picture in objects]
    scenes = []
    for number in range(_SCENES):
        source = sources[number % len(sources)]
        own = math.sqrt(source.width * source.height)
        least = min(_SIZES[0], own)
        scale = least * (_SIZES[1] / _SIZES[0]) ** rng.random() / own
        sides = np.maximum(np.rint(np.multiply(source.size, scale)), 1)
        source = source.resize((int(sides[0]), int(sides[1])), Image.Resampling.BICUBIC)
        size = int(2 * sides.max() + 32), int(2 * sides.max() + 32)
        stretch, shear, turn = rng.uniform(-1, 1, 3)
        slant = np.eye(2) + _SLANT * np.array([[stretch, shear / 2], [shear / 2, -stretch]])
        steps = turning(turn * math.radians(max(degrees, _LEAST_TURN))) @ slant
        rimmed = Image.fromarray(np.pad(np.asarray(source), ((1, 1), (1, 1), (0, 0))))
        layer = warped(rimmed, sides / 2 + 1, steps, size)
        scene = _part(backgrounds[int(rng.integers(len(backgrounds)))], size, rng)
        face = Image.fromarray(recoloured(np.asarray(layer)[..., :3], 1.5, rng))
        scene.paste(face.convert(scene.mode), mask=layer.getchannel("A"))
        extent = sides / np.diag(slant)
        scenes.append(Sample(np.asarray(scene), np.array([[*(size - extent) / 2, *extent]])))
    return scenes


def _source(picture: Sample) -> Image.Image:
    image = Image.fromarray(pixels(picture.source)).convert("RGBA")
    image = image.crop(image.getchannel("A").getbbox())
    image.thumbnail((4 * _SIZES[1], 4 * _SIZES[1]))
    return image


def _part(background: Sample, size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    whole = pixels(background.source)
    image = Image.fromarray(whole if whole.ndim == 2 else whole[..., :3])
    side = min(size[0] * 2 ** rng.random(), *image.size)
    x, y = rng.uniform(0, np.subtract(image.size, side)).tolist()
    return image.resize(size, Image.Resampling.BILINEAR, (x, y, x + side, y + side))
