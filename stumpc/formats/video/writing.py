"""Frames into a video, with their own times, pixel shape, colours and transparency."""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from stumpc.errors import Error
from stumpc.formats.canvas import Edit
from stumpc.formats.encoding import Picture
from stumpc.formats.files import PathLike, filling, naming
from stumpc.formats.images import Pixels, Unencodable
from stumpc.formats.outputs.media import VIDEO_MARK
from stumpc.formats.video import yuv
from stumpc.formats.video.container import Container, pyav
from stumpc.formats.video.reading import Footage, Frame
from stumpc.formats.video.sound import Sound

# For plain video, for more than eight bits, and for transparency.
ENCODERS = {
    ".mp4": ("libx264", "libx265", "png"),
    ".mov": ("libx264", "libx265", "prores_ks"),
    ".mkv": ("libx264", "libx265", "ffv1"),
    ".avi": ("libx264", "ffv1", "ffv1"),
    ".webm": ("libvpx-vp9", "libsvtav1", "libvpx-vp9"),
}
_OPTIONS = {
    "libx264": {"crf": "17", "preset": "veryfast", "a53cc": "0"},
    "libx265": {"crf": "18", "preset": "veryfast", "a53cc": "0", "dolbyvision": "0"},
    "libvpx-vp9": {"crf": "18", "b": "0", "cpu-used": "4", "row-mt": "1"},
    "libsvtav1": {"crf": "18", "preset": "10"},
    "mpeg4": {"qmin": "2", "qmax": "2"},
    "mjpeg": {"qmin": "2", "qmax": "2"},
}
_ALPHA_FORMATS = {"png": "rgba", "prores_ks": "yuva444p10le", "libvpx-vp9": "yuva420p"}
_FINEST_AVI_TICK = Fraction(1, 1000)  # it stores an entry for every tick


@contextmanager
def writing_video(
    path: PathLike, mark: str = VIDEO_MARK, sound: Path | None = None
) -> Iterator["_Writer"]:
    """Yield a function that edits and adds a frame. `sound` names its source.

    Every frame takes the size and format of the first.
    """
    with naming(path):
        av, suffix = pyav(), Path(path).suffix.lower()
        if suffix not in ENCODERS:
            raise Error(f"the name of a video must end in {', '.join(ENCODERS)}")
    try:
        with filling(path) as scratch, ExitStack() as stack:
            output = stack.enter_context(
                av.open(str(scratch), "w", suffix[1:].replace("mkv", "matroska"))
            )
            output.metadata["comment"] = mark
            source = stack.enter_context(closing(Container(sound))) if sound else None
            yield (writer := _Writer(output, suffix, source))
            writer.finish()
    except av.FFmpegError as error:  # `filling` has dealt with those of the disk
        raise Unencodable(f"{path}: the video cannot be written: {error.strerror}") from error


class _Writer:
    def __init__(self, output: Any, suffix: str, sound: Container | None) -> None:
        self._output, self._suffix, self._source = output, suffix, sound
        self._stream: Any = None
        self._sound: Sound | None = None
        self._durations: dict[int, int] = {}  # by time, since encoders drop them
        self._last = -math.inf

    def __call__(self, frame: Frame, edit: Edit) -> None:
        is_first = self._stream is None
        if is_first:
            self._plan(frame)
        if isinstance(frame.original, Footage):
            planar = yuv.upright(frame.original, self._size, self._format)
        else:
            colours = Picture.of(frame.original).in_srgb().samples
            planar = yuv.from_rgb(_on_black(colours), self._size, self._format)
        canvas = yuv.canvas_of(planar, frame.pixels.shape[1::-1])
        canvas.erase_hidden()
        edit(canvas)
        if is_first:
            self._open(frame, planar)
        time = self._last = max(
            round((frame.time * frame.tick - self._start) / self._tick), self._last + 1
        )
        self._durations[int(time)] = max(round(frame.duration * frame.tick / self._tick), 1)
        planar.pts, planar.time_base, planar.pict_type = time, self._tick, 0
        self._write(self._stream.encode(planar))
        if self._sound:
            self._sound.add_until(time * self._tick)

    def finish(self) -> None:
        if self._stream:
            self._write(self._stream.encode())
        if self._sound:
            self._sound.add_until(math.inf)

    def _plan(self, first: Frame) -> None:
        height, width = first.pixels.shape[:2]
        if isinstance(first.original, Footage):
            self._size, self._format = (width, height), yuv.format_for(first.original)
        else:  # the format that every player knows, which needs even sides
            self._size, self._format = (width + width % 2, height + height % 2), "yuv420p"
        self._tick = first.tick
        if self._suffix == ".avi":  # MPEG-4 counts at most 65,535 ticks a second
            tick = 1 / first.rate if first.tick < _FINEST_AVI_TICK else first.tick
            self._tick = tick.limit_denominator(65535)
        self._start = first.time * first.tick if first.number else Fraction(0)

    def _open(self, first: Frame, planar: Any) -> None:
        name, pixel_format = _encoder(self._suffix, planar)
        os.environ.setdefault("SVT_LOG", "1")  # or that encoder prints a page of its settings
        self._stream = self._output.add_stream(name, first.rate.limit_denominator(65535))
        coder, options = self._stream.codec_context, dict(_OPTIONS.get(name, {}))
        coder.width, coder.height = self._size
        coder.pix_fmt = pixel_format
        coder.time_base = self._stream.time_base = self._tick
        if first.aspect != 1:
            aspect = Fraction(first.aspect).limit_denominator(10000)
            coder.sample_aspect_ratio = aspect
        for tag in yuv.TAGS[1:3] if name == "png" else yuv.TAGS:
            setattr(coder, tag, getattr(planar, tag))
        if self._suffix == ".avi":  # it has no times for frames that are stored out of order
            coder.max_b_frames = 0
        if name == "libx264" and planar.interlaced_frame and not planar.height % 4:
            assert isinstance(first.original, Footage)
            coder.field_order, options["flags"] = first.original.field_order, "+ildct+ilme"
        if name == "libx265":
            assert isinstance(first.original, Footage)
            options["x265-params"] = ":".join(["log-level=none", *_light(first.original.decoded)])
            if self._suffix != ".mkv":
                coder.codec_tag = "hvc1"  # the one that Apple's players know
        coder.options = options
        if self._source:
            self._sound = Sound(self._source, self._output, self._start)

    def _write(self, packets: list[Any]) -> None:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts, 1)
            self._output.mux(packet)


def _encoder(suffix: str, planar: Any) -> tuple[str, str]:
    """Its name, and the pixel format to give it."""
    (plain, deep, clear), own = ENCODERS[suffix], planar.format.name
    if own.startswith("yuva"):
        return clear, _ALPHA_FORMATS.get(clear, own)
    if own.endswith("le"):
        return deep, "yuv420p10le" if deep == "libsvtav1" else own
    if suffix == ".avi" and planar.colorspace in yuv.BT601:  # what its own codecs take for granted
        if planar.color_range == yuv.FULL:
            return "mjpeg", own
        if own == "yuv420p":
            return "mpeg4", own
    return plain, own


def _on_black(pixels: Pixels) -> Pixels:
    if pixels.shape[2] == 3:
        return pixels
    return (pixels[:, :, :3] * pixels[:, :, 3:].astype(np.uint16) // 255).astype(np.uint8)


def _light(decoded: Any) -> Iterator[str]:
    """The brightness that HDR10 footage was graded for, as x265 takes it."""
    if (display := decoded.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        pairs = np.frombuffer(display, np.int32, 20).reshape(10, 2)
        units = [50000] * 8 + [10000] * 2
        values = (pairs[:, 0] / pairs[:, 1].clip(1) * units).round().astype(int)
        yield "master-display=G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)
    if (levels := decoded.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        yield "max-cll={},{}".format(*struct.unpack_from("2I", levels))
