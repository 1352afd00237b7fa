"""Frames as planes of Y, U and V. Those of a video keep their values, and what these mean."""

from typing import Any

import numpy as np

from stumpc.formats.canvas import Canvas, Samples
from stumpc.formats.video.container import pyav
from stumpc.formats.video.reading import Footage, Turn, has_alpha

TAGS = "colorspace", "color_primaries", "color_trc", "color_range"
# The codes are those of ITU-T H.273.
_BT709, _SRGB, _LIMITED, FULL = 1, 13, 1, 2
BT601 = 2, 5, 6  # the first is for a matrix that is not stated
_RED_AND_BLUE = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}  # in Y, by matrix
_HDR_WHITES = {16: 0.58, 18: 0.75}  # where PQ and HLG put a sheet of paper


def format_for(footage: Footage) -> str:
    """The least of the usual planar formats that loses nothing, up to 12 bits."""
    own, bits = footage.decoded.format, footage.decoded.format.components[0].bits
    if has_alpha(footage.decoded):
        return "yuva444p" if bits <= 8 else "yuva444p10le"
    is_grey = len(own.components) == 1 and not own.has_palette
    width, height = footage.turn(np.empty((own.height, own.width, 0))).shape[1::-1]
    chroma = np.empty((own.chroma_height(64), own.chroma_width(64)))
    down, across = (32, 32) if is_grey else footage.turn(chroma).shape
    sampling = "444" if across > 32 or width % 2 else "422" if down > 32 or height % 2 else "420"
    return f"yuv{sampling}p" + ("" if bits <= 8 else "10le" if bits <= 10 else "12le")


def from_rgb(pixels: Samples, size: tuple[int, int], name: str) -> Any:
    """Of sRGB pixels."""
    frame = pyav().VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
    frame.color_primaries, frame.color_trc = _BT709, _SRGB
    return _converted(frame, size, name)


def upright(footage: Footage, size: tuple[int, int], name: str) -> Any:
    """A frame of this size and format that may be written to."""
    decoded, turn, _ = footage
    if turn == Turn():
        frame = _converted(decoded, size, name)
        frame.make_writable()
        return frame
    stored_size = size[::-1] if turn.swaps else size
    stored = _converted(decoded, stored_size, name.replace("422", "440") if turn.swaps else name)
    frame = pyav().VideoFrame(*size, name)
    for tag in TAGS:
        setattr(frame, tag, getattr(stored, tag))
    for plane, values in zip(_planes(frame), _planes(stored), strict=True):
        plane[:] = turn(values)
    return frame


def canvas_of(frame: Any, size: tuple[int, int]) -> Canvas:
    red, blue = _RED_AND_BLUE.get(frame.colorspace, (0.299, 0.114))
    luma = np.array([red, 1 - red - blue, blue])
    to_u, to_v = (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)
    scale = 1 << (frame.format.components[0].bits - 8)
    floor, spans = (0, (255, 254, 254)) if frame.color_range == FULL else (16, (219, 224, 224))
    black = scale * np.array([floor, 128.0, 128.0])
    steps = scale * _HDR_WHITES.get(frame.color_trc, 1) * np.stack([luma, to_u, to_v], 1) * spans
    planes = _planes(frame)
    alpha = planes.pop() if len(planes) == 4 else None
    return Canvas(size, planes, black, black + steps, alpha, 256 * scale - 1)


def _converted(frame: Any, size: tuple[int, int], name: str) -> Any:
    own = frame.format
    if own.is_rgb or own.has_palette:
        return frame.reformat(*size, name, dst_colorspace="itu709", dst_color_range=_LIMITED)
    is_full = frame.color_range == FULL or own.name.startswith(("yuvj", "gray", "ya", "mono"))
    if is_full:
        frame.color_range = FULL
    return frame.reformat(*size, name, dst_color_range=frame.color_range)


def _planes(frame: Any) -> list[Samples]:
    kind = np.dtype("u1" if frame.format.components[0].bits == 8 else "<u2")
    return [
        np.ndarray((p.height, p.width), kind, p, strides=(p.line_size, kind.itemsize))
        for p in frame.planes
    ]
