"""Shows an image as another camera would: from another place, and in other light.

Both steps work on pixels that are packed into 32 bits, with red in the lowest byte.
"""

import math

import numpy as np

from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.jit import kernel

_GREY = np.array([0.299, 0.587, 0.114])
_NOISE = np.random.default_rng(0).standard_normal(1 << 16).astype(np.float32)
_RUN = 4096  # pixels that take their noise in one piece
_DIM_SHARE = 0.05
_MOST_HIDDEN = 0.4  # of an object's box; a scene ignores one of which it shows less than the rest
_REFOCUSED, _SHADED, _HARD_TONED = 0.6, 0.7, 0.08  # the shares of images that `degrade` gives each


def turning(radians: float) -> Array:
    cosine, sine = math.cos(radians), math.sin(radians)
    return np.array([[cosine, -sine], [sine, cosine]])


def warped(image: Array, centre: Array, steps: Array, size: tuple[int, int]) -> Array:
    """Packed pixels of a grey or RGB image, around the centre. Past its edges, they repeat.

    The columns of `steps` are the moves in the image for one pixel right and one down.
    """
    corner = centre - 0.5 + steps @ (0.5 - np.divide(size, 2))
    corners = corner + np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size @ steps.T
    last = np.subtract(image.shape[1::-1], 1)
    left, top = first = np.floor(corners.min(0)).clip(0, last).astype(int)
    right, bottom = np.ceil(corners.max(0)).clip(0, last).astype(int) + 1
    region = _packed(np.ascontiguousarray(np.atleast_3d(image)), left, top, right, bottom)
    return _warp(region, np.column_stack([steps, corner - first]).astype(np.float32), *size)


def packed_greys(image: Array) -> Array:
    return image * np.uint32(0x010101)


def unpacked(pixels: Array) -> Array:
    """An RGB view of packed pixels."""
    return pixels.view(np.uint8).reshape(*pixels.shape, 4)[..., :3]


def greys(pixels: Array) -> Array:
    """Of packed pixels that have no colour."""
    return pixels.astype(np.uint8)


def expose(pixels: Array, strength: float, is_grey: bool, rng: np.random.Generator) -> None:
    """Change the brightness, contrast, tone curve, colours and noise of packed pixels, in place."""

    def draw(low: float, high: float) -> float:
        return strength * rng.uniform(low, high)

    hue = np.eye(3) + strength * rng.normal(0, 0.04, (3, 3)) @ (np.eye(3) - _GREY)
    tint = np.exp(strength * rng.normal(0, 0.04, (3, 1)))
    saturation = np.exp(draw(-0.5, 0.4))
    colours = np.tile(_GREY, (3, 1)) if is_grey else tint * (_GREY + saturation * (hue - _GREY))
    contrast = np.exp(draw(-0.4, 0.25))
    black = (1 - contrast) * rng.uniform(0, 130)
    light = np.exp(draw(-1.4, -0.3)) if rng.random() < _DIM_SHARE * (1 + 3 * is_grey) else 1
    mix = np.column_stack([light * contrast * colours, np.full(3, light * black + 0.5)])
    bend, grain = np.float32(draw(-0.5, 0.6) / 255), np.float32(5 * strength * rng.random() ** 3)
    starts = rng.integers(len(_NOISE) - _RUN, size=pixels.size // _RUN + 1)
    _develop(pixels.reshape(-1), mix.astype(np.float32), bend, grain, _NOISE, starts)


def degrade(pixels: Array, strength: float, rng: np.random.Generator) -> None:
    """Blur or sharpen packed pixels, shade them from one side, and give a few the hard tones of a
    photocopy, in place. It suits an image that one object fills."""
    is_refocused, is_shaded, is_hard = rng.random(3) < (_REFOCUSED, _SHADED, _HARD_TONED * strength)
    blur = is_refocused * strength * rng.uniform(-1, 1)
    shade = is_shaded * strength * rng.uniform(0, 0.5) * np.exp(2j * np.pi * rng.random())
    steepness, middle = is_hard * rng.uniform(0.5, 2.5), rng.uniform(-0.8, 0.8)
    channels = pixels.view(np.uint8).reshape(*pixels.shape, 4)
    _degrade(channels, blur, steepness, middle, shade.real, shade.imag)


def occlude(pixels: Array, box: Array, rng: np.random.Generator) -> None:
    """Hide part of the object in this box behind an oval, which is cut from elsewhere."""
    height, width = pixels.shape
    left, top = box[:2].clip(0).astype(int)
    region = pixels[top : top + int(box[3]) + 1, left : left + int(box[2]) + 1]
    rows, columns = region.shape
    down, across = np.ogrid[-0.5 : 0.5 : rows * 1j, -0.5 : 0.5 : columns * 1j]
    centre, turn = np.exp(2j * np.pi * rng.random(2))
    points = (across + 1j * down - rng.uniform(0.25, 0.6) * centre) * turn
    reach = np.hypot(points.real / rng.uniform(0.25, 0.7), points.imag / rng.uniform(0.1, 0.3))
    inside = reach < min(np.quantile(reach, _MOST_HIDDEN), 1)
    y, x = rng.integers((height - rows + 1, width - columns + 1))
    region[inside] = pixels[y : y + rows, x : x + columns][::-1][inside]


@kernel
def _packed(image: Array, left: int, top: int, right: int, bottom: int) -> Array:
    """With one more row and column, so that every pixel has a next one."""
    width, channels = right - left, image.shape[2]
    pixels = np.empty((bottom - top + 1, width + 1), np.uint32)
    for y in range(len(pixels)):
        row, to = image[min(top + y, bottom - 1), left:right].reshape(-1), pixels[y]
        if channels == 1:
            for x in range(width):
                to[x] = row[x] * 0x010101
        else:
            for x in range(width):
                red, green, blue = np.uint64(3 * x), np.uint64(3 * x + 1), np.uint64(3 * x + 2)
                to[x] = (
                    np.uint32(row[red]) | np.uint32(row[green] << 8) | np.uint32(row[blue] << 16)
                )
        to[width] = to[width - 1]
    return pixels


@kernel
def _warp(source: Array, matrix: Array, width: int, height: int) -> Array:
    pixels, flat, stride = np.empty((height, width), np.uint32), source.reshape(-1), source.shape[1]
    zero, fine = np.float32(0), np.float32(256)
    last_x, last_y = np.float32(stride - 2), np.float32(len(source) - 2)
    # Three loops for a row, so that the first and the last compile to vectors.
    places, shares, sources = (
        np.empty(width, np.uint32),
        np.empty((2, width), np.uint32),
        np.empty((4, width), np.uint32),
    )
    right_x, right_y = matrix[0, 0], matrix[1, 0]
    for y in range(height):
        first_x = matrix[0, 1] * np.float32(y) + matrix[0, 2]
        first_y = matrix[1, 1] * np.float32(y) + matrix[1, 2]
        for x in range(width):
            across = np.int32(min(max(first_x + right_x * np.float32(x), zero), last_x) * fine)
            down = np.int32(min(max(first_y + right_y * np.float32(x), zero), last_y) * fine)
            places[x] = (down >> 8) * stride + (across >> 8)
            shares[0, x], shares[1, x] = across & 255, down & 255
        for x in range(width):
            above, below = np.uint64(places[x]), np.uint64(places[x] + stride)
            sources[0, x], sources[1, x] = flat[above], flat[above + np.uint64(1)]
            sources[2, x], sources[3, x] = flat[below], flat[below + np.uint64(1)]
        row = pixels[y]
        for x in range(width):
            upper = _blend(sources[0, x], sources[1, x], shares[0, x])
            lower = _blend(sources[2, x], sources[3, x], shares[0, x])
            row[x] = _blend(upper, lower, shares[1, x])
    return pixels


@kernel
def _blend(one: np.uint32, other: np.uint32, share: np.uint32) -> np.uint32:
    """`share` of 256 goes to the other. Red and blue lie far enough apart to be done at once."""
    rest, ends, middle = np.uint32(256 - share), np.uint32(0xFF00FF), np.uint32(0xFF00)
    outer = np.uint32((one & ends) * rest + (other & ends) * share + np.uint32(0x800080))
    green = np.uint32((one & middle) * rest + (other & middle) * share + np.uint32(0x8000))
    return np.uint32(outer >> np.uint32(8) & ends | green >> np.uint32(8) & middle)


@kernel
def _develop(
    pixels: Array, mix: Array, bend: np.float32, grain: np.float32, noise: Array, starts: Array
) -> None:
    black, white = np.float32(0), np.float32(255)
    rows = (
        (mix[0, 0], mix[0, 1], mix[0, 2], mix[0, 3]),
        (mix[1, 0], mix[1, 1], mix[1, 2], mix[1, 3]),
        (mix[2, 0], mix[2, 1], mix[2, 2], mix[2, 3]),
    )
    for number in range(len(starts)):
        run, specks = pixels[number * _RUN : (number + 1) * _RUN], noise[starts[number] :]
        for i in range(len(run)):
            red = np.float32(np.int32(run[i] & 255))
            green = np.float32(np.int32(run[i] >> 8 & 255))
            blue = np.float32(np.int32(run[i] >> 16 & 255))
            red += bend * red * (white - red)
            green += bend * green * (white - green)
            blue += bend * blue * (white - blue)
            pixel = np.int32(0)
            for channel in range(3):
                of_red, of_green, of_blue, level = rows[channel]
                level += of_red * red + of_green * green + of_blue * blue + grain * specks[i]
                pixel |= np.int32(min(max(level, black), white)) << 8 * channel
            run[i] = pixel


@kernel
def _degrade(
    pixels: Array, blur: float, steepness: float, middle: float, right: float, down: float
) -> None:
    height, width, _ = pixels.shape
    for channel in range(3):
        plane = pixels[:, :, channel].astype(np.float32)
        mean, spread = plane.mean(), plane.std() + 0.25
        for y in range(height):
            above, row, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            for x in range(width):
                around = above[x] + below[x] + row[max(x - 1, 0)] + row[min(x + 1, width - 1)]
                level = row[x] + blur * (around / 4 - row[x])
                if steepness:
                    level = 127.5 * (1 + math.tanh(steepness * ((level - mean) / spread + middle)))
                level *= 1 + right * ((2 * x + 1) / width - 1) + down * ((2 * y + 1) / height - 1)
                pixels[y, x, channel] = min(max(level + 0.5, 0), 255)
