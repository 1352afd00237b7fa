"""Shows a picture as another camera would in other light. Objects and backgrounds both get this."""

import io

import numpy as np
from PIL import Image

from stumpc.trainers.jit import kernel
from stumpc.trainers.weak.kernels import Array

_GREY = np.array([0.299, 0.587, 0.114])
_SHARES = {"tinted": 0.1, "dim": 0.14, "flat": 0.08, "hard": 0.04, "shaded": 0.4}
_NOISE = np.random.default_rng(0).standard_normal(1 << 16).astype(np.float32)


def expose(
    pictures: Array, size: float, strength: float, grey: float, rng: np.random.Generator
) -> None:
    """Change each of the RGB pictures (N, height, width, 3) in its own way, in place.

    Shadows are about `size` pixels wide. A `strength` of 0 leaves the light as it is.
    `grey` is the share that lose their colour.
    """
    count = len(pictures)

    def draw(low: float, high: float, kind: str = "") -> Array:
        chosen = rng.random(count) < _SHARES.get(kind, 0.7)
        return np.asarray(strength * rng.uniform(low, high, count) * chosen)

    is_grey = rng.random(count) < grey
    tints = np.exp(rng.normal(0, 0.06, (count, 3)) * (draw(0, 1.2) + draw(2, 8, "tinted"))[:, None])
    tints[is_grey & (rng.random(count) < 0.85)] = 1
    tints /= np.sqrt(tints.max(1) * (tints @ _GREY))[:, None]
    saturation = np.where(is_grey, 0, np.exp(draw(-0.7, 0.3)))[:, None, None]
    mixes = (saturation * np.eye(3) + (1 - saturation) * _GREY) * tints[:, :, None]

    height, width = pictures.shape[1:3]
    middles = pictures[:, height // 3 : -height // 3 : 3, width // 3 : -width // 3 : 3]
    means = (middles.mean((1, 2, 3))[:, None] + 1) / 256
    tones = np.linspace(0, 1, 256) * np.ones((count, 1))
    steep = draw(5, 14, "hard")[:, None]
    tones = np.where(steep > 0, 0.5 + np.tanh(steep * (tones - 0.9 * means) / 2) / 2, tones)
    tones **= np.exp(draw(-0.5, 0.3))[:, None]
    tones += (rng.uniform(0.2, 0.8, (count, 1)) - tones) * draw(0, 0.65, "flat").clip(0, 0.9)[
        :, None
    ]
    dimming = np.exp(draw(-1.6, -0.3, "dim"))
    tones *= 255 * (dimming * np.exp(draw(-0.25, 0.2)))[:, None]

    waves = rng.normal(0, 2.5 / size, (count, 2))
    noise = 6 * draw(0, 1) ** 2 * dimming**0.7
    settings = np.column_stack([draw(-1.8, 1.0), draw(0, 0.45, "shaded"), waves, noise])
    starts = rng.integers(len(_NOISE), size=count)
    singles = [part.astype(np.float32) for part in (mixes, tones, settings)]
    for picture, mix, tone, setting, start in zip(pictures, *singles, starts, strict=True):
        _develop(picture, mix, tone, setting, _NOISE, start)


def compressed(picture: Array, rng: np.random.Generator) -> Array:
    """Some pictures get JPEG's blocks and its coarse colour."""
    if rng.random() < 0.6:
        return picture
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(35, 90)))
    return np.array(Image.open(file))


@kernel
def _develop(
    picture: Array, mix: Array, tones: Array, settings: Array, noise: Array, start: int
) -> None:
    """A `softness` below 0 sharpens."""
    softness, shade, across, down, grain = settings
    height, width = picture.shape[:2]
    source, one = picture.reshape(height, -1).copy(), np.float32(1)
    side = np.float32(softness / 4)
    middle = one - side - side
    column, row = np.empty(3 * width + 6, np.float32), np.empty(3 * width, np.float32)
    phases = (np.arange(width) * across + start).astype(np.float32)
    sines, cosines = np.sin(phases), np.cos(phases)
    for y in range(height):
        above, own, below = source[max(y - 1, 0)], source[y], source[min(y + 1, height - 1)]
        for i in range(3 * width):
            column[i + 3] = middle * own[i] + side * (np.float32(above[i]) + np.float32(below[i]))
        for i in range(3):
            column[i], column[3 * width + 3 + i] = column[3 + i], column[3 * width + i]
        for i in range(3 * width):
            row[i] = middle * column[i + 3] + side * (column[i] + column[i + 6])
        sine, cosine = np.float32(2 * np.sin(y * down)), np.float32(2 * np.cos(y * down))
        for x in range(width):
            light = one + shade * min(max(sines[x] * cosine + cosines[x] * sine, -one), one / 2)
            speck = grain * noise[(start + 4099 * y + x) & 0xFFFF] + np.float32(0.5)
            red, green, blue = row[3 * x] * light, row[3 * x + 1] * light, row[3 * x + 2] * light
            for c in range(3):
                level = int(mix[c, 0] * red + mix[c, 1] * green + mix[c, 2] * blue)
                picture[y, x, c] = min(
                    max(np.int32(tones[min(max(level, 0), 255)] + speck), 0), 255
                )
