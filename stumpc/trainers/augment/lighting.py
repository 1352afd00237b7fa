"""Varies positives as photos vary: in tone, shading, focus and noise, and by what hides them."""

import numpy as np
from PIL import Image

from stumpc.trainers.weak.kernels import Array

_TONES = np.linspace(0, 1, 256)
_AT_ONCE = 1 << 19  # pixels


def vary(patches: Array, lighting: float, occlusion: float, seed: int) -> None:
    """Change the patches in place. `occlusion` is the share that get a part covered."""
    rng = np.random.default_rng([seed, 1])
    for part in np.array_split(patches, patches.size // _AT_ONCE + 1):
        if len(part) and (lighting or occlusion):
            pixels = part.astype(np.float32) / 255
            _cover(pixels, occlusion, rng)
            part[:] = np.rint(255 * _relit(pixels, lighting, rng).clip(0, 1))


def recoloured(pixels: Array, strength: float, rng: np.random.Generator) -> Array:
    """Other tones and a slight cast. Focus and noise stay, since negatives do not get them."""
    gamma, contrast, level = strength * rng.uniform(-1, 1, 3) * (0.35, 0.25, 0.06)
    tones = 0.5 + level + (_TONES ** np.exp(gamma) - 0.5) * np.exp(contrast - 0.1 * strength)
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    casts = 1 + strength * rng.uniform(-0.03, 0.03, (len(planes), 1))
    tables = (255.5 * (casts * tones).clip(0, 1)).astype(np.uint8)
    return np.stack(list(map(np.take, tables, planes)), 2).reshape(pixels.shape)


def covered(image: Image.Image, sides: Array, rng: np.random.Generator) -> Image.Image:
    """A corner of the image hides part of the object in its middle, which has these sides."""
    width, height = np.ceil(sides * _cover_size(rng)).astype(int).tolist()
    corner = (np.subtract(image.size, (width, height)) + sides * rng.uniform(-1, 1, 2)) / 2
    image.paste(image.crop((0, 0, width, height)), tuple(corner.astype(int).tolist()))
    return image


def toned(image: Image.Image, gamma: float, negative: bool = False) -> Image.Image:
    tones = 255 * _TONES**gamma
    table = (255 - tones if negative else tones).round().astype(int).tolist()
    return image.point(table * len(image.getbands()))


def _cover_size(rng: np.random.Generator) -> Array:
    return rng.permutation([rng.uniform(0.2, 0.7), rng.uniform(0.2, 0.5)])


def _cover(pixels: Array, share: float, rng: np.random.Generator) -> None:
    """The cover is cut from another patch, upside down, so that it has a real texture."""
    count, *sides = pixels.shape
    for index in np.flatnonzero(rng.random(count) < share):
        size = np.array(sides) * _cover_size(rng)
        first = rng.uniform(0, sides) - size / 2
        place = tuple(map(slice, first.clip(0).astype(int), np.ceil(first + size).astype(int)))
        cover = pixels[rng.integers(count), ::-1][place]
        level = pixels[index].mean() * np.exp(rng.uniform(-0.6, 0.6))
        pixels[index][place] = (level + 0.6 * (cover - cover.mean())).clip(0, 1)


def _relit(pixels: Array, strength: float, rng: np.random.Generator) -> Array:
    def draw(low: float, high: float, share: float = 1) -> Array:
        """One value for each patch, or 0 for those outside the share."""
        values = rng.uniform(low, high, len(pixels)) * (rng.random(len(pixels)) < share)
        return values.astype(np.float32)[:, None, None]

    edged = np.pad(pixels, ((0, 0), (1, 1), (1, 1)), "edge")
    around = edged[:, :-2, 1:-1] + edged[:, 2:, 1:-1] + edged[:, 1:-1, :-2] + edged[:, 1:-1, 2:]
    pixels = (pixels + strength * draw(-1, 1, 0.6) * (around / 4 - pixels)).clip(0, 1)

    # A few get the hard tones of a photocopy.
    mean, spread = pixels.mean((1, 2), keepdims=True), pixels.std((1, 2), keepdims=True) + 1e-3
    steep = draw(0.5, 2.5, 0.08 * strength)
    hard = 0.5 + np.tanh(steep * ((pixels - mean) / spread + draw(-0.8, 0.8))) / 2
    amount = strength * (draw(0, 1) < 0.7).astype(np.float32)
    pixels = np.where(steep > 0, hard, pixels ** np.exp(amount * draw(-0.6, 0.6)))

    mean = pixels.mean((1, 2), keepdims=True)
    pixels = mean + (pixels - mean) * np.exp(amount * draw(-0.5, 0.3))
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in pixels.shape[1:])
    angle, slope = draw(0, 2 * np.pi), amount * draw(0, 0.5)
    pixels *= 1 + slope * (np.cos(angle) * across + np.sin(angle) * down[:, None])
    noise = rng.standard_normal(pixels.shape, np.float32)
    return np.asarray(pixels + strength * 0.03 * draw(0, 1) ** 2 * noise)
