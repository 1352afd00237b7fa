"""Boxes drawn on a copy of an image."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from stumpc.errors import Error
from stumpc.formats.images import ImageLike, pixels
from stumpc.runtime.findings import Detections

_LEAST_LEAN = np.radians(10)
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
    pen, line = ImageDraw.Draw(copy), width or _line_width(copy)
    for (x, y, across, down), word in zip(places.round().tolist(), words, strict=True):
        corners = (x, y, x + max(across - 1, 0), y + max(down - 1, 0))
        pen.rectangle(corners, outline=colour, width=line)
        if word:
            pen.text(
                (x, max(y - 8 * line, 0)), word, colour,
                font_size=6 * line, stroke_width=1, stroke_fill="black",
            )  # fmt: skip
    return copy


def draw_detections(image: ImageLike, found: Detections, labelled: bool = False) -> Image.Image:
    """Boxes, with a dot for each landmark and a line toward the top of each object that leans."""
    copy = draw_boxes(image, found.boxes, found.labels if labelled else None)
    pen, line = ImageDraw.Draw(copy), _line_width(copy)
    for x, y in found.landmarks.reshape(-1, 2).tolist():
        pen.ellipse((x - line, y - line, x + line, y + line), "red")
    for (x, y, across, down), angle in zip(found.boxes, np.radians(found.angles), strict=False):
        if abs(angle) >= _LEAST_LEAN:
            centre, up = (
                np.array([x + across / 2, y + down / 2]),
                -np.array([np.sin(angle), np.cos(angle)]),
            )
            ends = centre + np.outer((0.4, 0.7), up * (across, down))
            pen.line(ends.ravel().tolist(), "yellow", line)
    return copy


def _line_width(image: Image.Image) -> int:
    return max(2, min(image.size) // _PIXELS_A_LINE)


def _places(boxes: ArrayLike) -> NDArray[np.float64]:
    with suppress(TypeError, ValueError):
        places = np.asarray(boxes, np.float64)
        if not places.size or (places.shape[1:] == (4,) and np.isfinite(places).all()):
            return places
    raise Error("boxes must be rows of four numbers, x, y, width and height, as in `found.boxes`")
