"""Boxes and their captions, drawn on a picture."""

import colorsys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor, ImageDraw

from stumpc.errors import Error
from stumpc.formats.canvas import Canvas
from stumpc.formats.encoding import Picture
from stumpc.formats.images import ImageLike
from stumpc.formats.lettering import lettering
from stumpc.runtime.findings import Detections

Colour = tuple[int, ...]

_LEAST_LEAN = np.radians(10)
_PIXELS_A_LINE = 240  # of the image's shorter side, for each pixel of a line's width
_FIRST_COLOURS = "lime", "cyan", "yellow", "magenta", "darkorange", "white", "red", "dodgerblue"
_GOLDEN_TURN = 0.382  # of the hues, which keeps any number of colours apart


class Layer:
    """A clear sheet to draw on, and then to paint onto a canvas."""

    def __init__(self, size: tuple[int, int], width: int | None = None) -> None:
        self.image = Image.new("RGBA", size)
        self.pen = ImageDraw.Draw(self.image)
        self.line = width or max(2, min(size) // _PIXELS_A_LINE)

    def boxes(self, boxes: ArrayLike, colours: Sequence[Colour], captions: Sequence[str]) -> None:
        """Each is outlined on its inner edge. Captions come last, so that no line crosses one."""
        places = _places(boxes).round().clip(-1e6, 1e6).astype(int).tolist()
        if len(captions) != len(places):
            raise Error(f"there are {len(captions)} labels for {len(places)} boxes")
        for (x, y, across, down), colour in zip(places, colours, strict=True):
            corners = x, y, x + max(across - 1, 0), y + max(down - 1, 0)
            self.pen.rectangle(corners, outline=colour, width=self.line)
        for (x, y, *_), colour, text in zip(places, colours, captions, strict=True):
            if text:
                self.caption(text, x, y, colour)

    def caption(self, text: str, left: int, bottom: int, colour: Colour) -> None:
        """On a plate of the colour, which is moved as need be to lie within the picture."""
        mask = lettering(text, 6 * self.line)
        is_light = np.dot(colour[:3], (0.3, 0.6, 0.1)) > 110
        plate = Image.new("RGBA", mask.size, colour)
        plate.paste("black" if is_light else "white", mask=mask)
        left = max(min(left, self.image.width - mask.width), 0)
        self.image.paste(plate, (left, max(bottom - mask.height, 0)))


def class_colour(number: int) -> Colour:
    if number < len(_FIRST_COLOURS):
        return ImageColor.getrgb(_FIRST_COLOURS[number])
    hue, saturation = number * _GOLDEN_TURN % 1, (0.45, 0.8, 0.6)[number // 8 % 3]
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, saturation, 1))


def draw_boxes(
    image: ImageLike,
    boxes: ArrayLike,
    labels: Iterable[object] | None = None,
    *,
    colour: str | None = None,
    width: int | None = None,
) -> Image.Image:
    """An sRGB copy of the image with each box, (x, y, width, height), and its label.

    The copy of a file or Pillow image with transparency is RGBA. By default each label has its own
    `colour`, and the line's `width` grows with the image.
    """
    words = [""] * len(_places(boxes)) if labels is None else list(map(str, labels))
    order = {word: number for number, word in enumerate(sorted(set(words)))}
    colours = [ImageColor.getrgb(colour) if colour else class_colour(order[word]) for word in words]
    picture = Picture.of_image(image).in_srgb()
    canvas = picture.canvas()
    layer = Layer(canvas.size, width)
    layer.boxes(boxes, colours, words)
    canvas.paint(layer.image)
    return picture.image().convert("RGB") if isinstance(image, np.ndarray) else picture.image()


def draw_detections(canvas: Canvas, found: Detections, classes: Sequence[str]) -> None:
    """Boxes with their scores, dots for landmarks, and a line toward the top of what leans.

    A box has the colour of its place among the `classes`. If there are several, it is named too.
    """
    layer, labels = Layer(canvas.size), found.labels.tolist()
    pen, line = layer.pen, layer.line
    for x, y in found.landmarks.reshape(-1, 2).tolist():
        pen.ellipse((x - line, y - line, x + line, y + line), "red")
    for (x, y, across, down), angle in zip(found.boxes, np.radians(found.angles), strict=False):
        if abs(angle) >= _LEAST_LEAN:
            centre = np.array([x + across / 2, y + down / 2])
            up = -np.array([np.sin(angle), np.cos(angle)]) * (across, down)
            pen.line((centre + np.outer((0.4, 0.7), up)).ravel().tolist(), "yellow", line)
    places = {name: number for number, name in enumerate(classes)}
    numbers = [places.get(label, len(classes) if len(classes) > 1 else 0) for label in labels]
    names = labels if len(classes) > 1 else [""] * len(labels)
    captions = list(map(_caption, names, found.scores.tolist(), found.chances.tolist()))
    layer.boxes(found.boxes, list(map(class_colour, numbers)), captions)
    canvas.paint(layer.image)


def _caption(name: str, score: float, chance: float) -> str:
    """A chance says more than a score. A box that a person added has neither."""
    if np.isfinite(chance):
        return f"{name} {chance:.0%}".strip()
    return f"{name} {score:.1f}".strip() if np.isfinite(score) else name


def _places(boxes: ArrayLike) -> NDArray[np.float64]:
    with suppress(TypeError, ValueError):
        places = np.asarray(boxes, np.float64)
        if not places.size or (places.shape[1:] == (4,) and np.isfinite(places).all()):
            return places
    raise Error("boxes must be rows of four numbers, x, y, width and height, as in `found.boxes`")
