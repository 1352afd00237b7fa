"""Boxes drawn on a copy of an image."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from stumpc.errors import Error
from stumpc.formats.images import ImageLike, pixels

_PIXELS_A_LINE = 240  # of the image's shorter side, for each pixel of a line's width


def draw_boxes(
    image: ImageLike,
    boxes: ArrayLike,
    labels: Iterable[object] | None = None,
    *,
    colour: str = "lime",
    width: int | None = None,
) -> Image.Image:
    """An RGB copy of the image with each box, (x, y, width, height), outlined on its inner edge.

    A label is written above its box. The line's `width` by default grows with the image.
    """
    places = _places(boxes)
    words = [""] * len(places) if labels is None else list(map(str, labels))
    if len(words) != len(places):
        raise Error(f"there are {len(words)} labels for {len(places)} boxes")
    copy = Image.fromarray(pixels(image)).convert("RGB")
    pen, line = ImageDraw.Draw(copy), width or max(2, min(copy.size) // _PIXELS_A_LINE)
    for (x, y, across, down), word in zip(places.round().tolist(), words, strict=True):
        corners = (x, y, x + max(across - 1, 0), y + max(down - 1, 0))
        pen.rectangle(corners, outline=colour, width=line)
        if word:
            pen.text(
                (x, max(y - 8 * line, 0)), word, colour,
                font_size=6 * line, stroke_width=1, stroke_fill="black",
            )  # fmt: skip
    return copy


def _places(boxes: ArrayLike) -> NDArray[np.float64]:
    with suppress(TypeError, ValueError):
        places = np.asarray(boxes, np.float64)
        if not places.size or (places.shape[1:] == (4,) and np.isfinite(places).all()):
            return places
    raise Error("boxes must be rows of four numbers, x, y, width and height, as in `found.boxes`")
