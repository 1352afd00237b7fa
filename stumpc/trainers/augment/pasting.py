"""Makes scenes from crops, by pasting them on backgrounds."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from stumpc.formats.images import Pixels, pixels
from stumpc.trainers.augment.scenes import Objects, Scene
from stumpc.trainers.boosting.weak.kernels import Array

ACROSS = 4  # crops each way
_SPACING = 1.9  # times the longest side of an object
_WIDEST_RIM = 0.35  # of a crop's size


def mosaic(
    crops: Sequence[Scene], background: Scene, size: float, rng: np.random.Generator
) -> Scene:
    """The one object of each crop, at about this size, on a part of the background."""
    own = Objects.joined([crop.objects for crop in crops])
    scales = size * np.exp(rng.uniform(-0.15, 0.15, len(own))) / np.sqrt(own.sides.prod(1))
    sides = own.sides * scales[:, None]
    tile = _SPACING * sides.max(0)
    image = _part(background, np.ceil(ACROSS * tile).astype(int), rng)
    places = np.column_stack(np.divmod(rng.permutation(ACROSS**2)[: len(own)], ACROSS))
    centres = (places + rng.uniform(0.4, 0.6, places.shape)) * tile
    corners = np.rint(centres - own.centres * scales[:, None]).astype(int)
    for crop, corner, scale in zip(crops, corners, scales, strict=True):
        layer, rim = _layer(pixels(crop.source), scale, rng)
        image.paste(layer, tuple((corner - rim).tolist()), layer)
    boxes = np.hstack([own.boxes[:, :2] * scales[:, None] + corners, sides])
    landmarks = own.landmarks * scales[:, None, None] + corners[:, None]
    objects = Objects.upright(boxes, own.class_ids, landmarks)
    return replace(crops[0], source=np.asarray(image), size=image.size, objects=objects)


def trimmed(crop: Pixels) -> Pixels:
    """Without its transparent margins, which are no part of the object's box."""
    image = Image.fromarray(crop)
    return np.asarray(image.crop(image.getbbox())) if image.mode == "RGBA" else crop


def _layer(crop: Pixels, scale: float, rng: np.random.Generator) -> tuple[Image.Image, int]:
    """The crop with a rim that fades out, and the rim's width. Transparent pixels stay clear.

    With any one kind of rim, or none, a detector would learn the rim.
    """
    height, width = crop.shape[:2]
    size = math.ceil(width * scale), math.ceil(height * scale)
    layer = Image.fromarray(crop).convert("RGBA").resize(size, Image.Resampling.BILINEAR)
    colours = np.asarray(layer)
    if colours[..., 3].min() < 255:
        return layer, 0
    rim = int(_WIDEST_RIM * rng.random() * math.sqrt(math.prod(size)))
    widths = (rim, rim), (rim, rim), (0, 0)
    rimmed = np.pad(colours, widths, "reflect" if rng.random() < 0.5 else "edge")
    across, down = (np.pad(np.full(side, 255), rim, "linear_ramp") for side in size)
    rimmed[..., 3] = np.minimum(across, down[:, None])
    return Image.fromarray(rimmed), rim


def _part(background: Scene, size: Array, rng: np.random.Generator) -> Image.Image:
    image = Image.fromarray(background.pixels())
    sides = size * min(2 ** rng.random(), *(image.size / size))
    x, y = rng.random(2) * (image.size - sides).clip(0)
    box = x, y, min(x + sides[0], image.width), min(y + sides[1], image.height)
    return image.resize(tuple(size.tolist()), Image.Resampling.BILINEAR, box).convert("RGB")
