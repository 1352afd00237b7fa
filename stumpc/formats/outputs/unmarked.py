"""Knows stumpc's pictures and videos by content: 0.1.0 marked none, and a BMP holds no mark."""

import filecmp
import io
import os
import re
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stumpc.formats.files import PathLike
from stumpc.formats.images import ImageLike, Pixels, rgb

QUALITY = 90
_QUICKEST_PNG = rb"(?s)\x89PNG.{29}....IDAT\x78\x01"  # no metadata, and the least compression
_PLOT_SIZES = rb'(?s)IHDR\0\0\x05\x28\0\0\x02\x1c|width="792pt" height="324pt"|\[ 0 0 792 324 \]'
_BLUR_OF_CODECS = 6  # grey levels, on average


def is_plot(path: Path) -> bool:
    content = path.read_bytes()
    return b"Matplotlib" in content and bool(re.search(_PLOT_SIZES, content))


def is_of_a_segmented_pair(path: Path) -> bool:
    """Whether it is one of a mask and an overlay that is tinted under that mask."""
    pair = [path.with_name(f"{path.name.rpartition('_')[0]}_{k}.png") for k in ("mask", "overlay")]
    if not all(re.match(_QUICKEST_PNG, file.read_bytes()) for file in pair):
        return False
    mask, overlay = map(rgb, pair)
    halves = overlay[mask[:, :, 0] > 0] - np.array((127, 0, 48), np.uint8)
    return bool(np.isin(mask, (0, 255)).all() and (halves < 128).all())


def is_copy(path: Path, source: ImageLike) -> bool:
    """Whether it is the source as stumpc saves it, but for green lines."""
    if path.suffix.lower() == ".png" and not re.match(_QUICKEST_PNG, path.read_bytes()):
        return False
    with Image.open(path) as old:
        Image.fromarray(rgb(source)).save(fresh := io.BytesIO(), old.format, quality=QUALITY)
        with Image.open(fresh) as new:
            if _manner(old) != _manner(new):
                return False
            before, after = np.asarray(old, np.int16), np.asarray(new, np.int16)
    changed = before[np.abs(before - after).max(2) > 48]
    green = changed[:, 1] > np.maximum(changed[:, 0], changed[:, 2]) + 16
    if len(changed):
        return bool(green.mean() > 0.8)
    return bool((before == after).all()) and not _is_twin(path, source)


def is_video(path: Path, source: PathLike) -> bool:
    """Whether it is silent, with stumpc's bit rate or, where none is stated, the source's look."""
    from stumpc.formats.video import CODECS, bit_rate, open_video, read_frames

    with open_video(path) as container:
        if len(container.streams) > 1 or _is_twin(path, source):
            return False
        codec, packet = container.streams[0].codec_context.name, bytes(next(container.demux()))
    with closing(read_frames(path)) as old, closing(read_frames(source)) as new:
        _, first, _, rate = next(old)
        if codec == "h264":
            return b"rc=abr mbtree=1 bitrate=%d " % (bit_rate(first, rate) // 1000) in packet
        difference = np.abs(_thumbnail(first) - _thumbnail(next(new).pixels)).mean()
    return codec == CODECS.get(path.suffix.lower()) and bool(difference < _BLUR_OF_CODECS)


def _thumbnail(frame: Pixels) -> NDArray[np.float64]:
    return np.asarray(Image.fromarray(frame).convert("L").resize((32, 32)), np.float64)


def _manner(image: Image.Image) -> tuple[object, ...]:
    return image.size, image.mode, image.info.keys(), getattr(image, "quantization", None)


def _is_twin(path: Path, source: ImageLike) -> bool:
    """A backup of the source looks like it too."""
    return isinstance(source, str | os.PathLike) and filecmp.cmp(path, source, shallow=False)
