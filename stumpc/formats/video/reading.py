"""A video's frames, as a player shows them."""

import heapq
import struct
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.formats.canvas import Samples
from stumpc.formats.decoding import Page
from stumpc.formats.images import Pixels
from stumpc.formats.parsing import brief, some
from stumpc.formats.video.container import Clock, Container, fraction, pyav

IMAGE_RATE = Fraction(25)


class Turn(NamedTuple):
    """From a stored frame to the one that is shown: its axes swapped, and then each reversed."""

    swaps: bool = False
    across: int = 1
    down: int = 1

    def __call__(self, stored: Samples) -> Samples:
        return (stored.swapaxes(0, 1) if self.swaps else stored)[:: self.down, :: self.across]


class Footage(NamedTuple):
    """PyAV's frame as it was decoded, which a copy is made from."""

    decoded: Any
    turn: Turn
    field_order: int


class Frame(NamedTuple):
    """An image's name is its path within the folder or zip; a video's frames go by their numbers.

    `total` is the number of frames, or 0 if a video does not say. `rate` is in frames a second.
    `time` and `duration` are in ticks of `tick` seconds. `aspect` is a pixel's width to its height.
    """

    name: str
    number: int
    pixels: Pixels
    time: int
    duration: int
    tick: Fraction
    total: int
    aspect: float
    original: Footage | Page
    rate: Fraction = IMAGE_RATE


def read_video(path: Path) -> Iterator[Frame]:
    """All that can be read. If that is not the whole file, an error follows the last frame."""
    try:
        path.stat()
        with closing(Container(path)) as container:
            yield from _frames(container)
    except Error:
        raise
    except Exception as error:  # PyAV raises many types besides its own
        cause = getattr(error, "strerror", None) or brief(error)
        if isinstance(error, FileNotFoundError | PermissionError):
            raise Error(cause) from error
        raise Error(f"the file is not a video, or is damaged: {cause}") from error


def has_alpha(decoded: Any) -> bool:
    if decoded.format.has_palette:
        return bool(decoded.to_ndarray(format="pal8")[1][:, 0].min() < 255)
    return any(component.is_alpha for component in decoded.format.components)


def _frames(container: Container) -> Iterator[Frame]:
    roles = pyav().stream.Disposition
    stills = roles.attached_pic | roles.timed_thumbnails | roles.still_image
    streams = [each for each in container.file.streams.video if not each.disposition & stills]
    if not streams:
        raise Error("the file holds no video frames")
    if streams[0].codec_context is None:
        raise Error("the video's codec is unknown")
    stream, damaged, frame = streams[0], list[int](), None
    tick, rate = fraction(stream.time_base), fraction(stream.average_rate) or IMAGE_RATE
    clock = Clock(container, stream)
    shaper = stream.codec_context if container.is_broadcast else stream  # programmes differ
    cropped = stream.codec_context.coded_side_data.get("frame_cropping")
    for number, decoded in _decoded(container, stream, damaged):
        if cropped:  # by the container, which the decoder does not heed
            margins = struct.unpack_from("<4I", cropped)
            decoded.crop_top, decoded.crop_bottom, decoded.crop_left, decoded.crop_right = margins
            decoded.apply_cropping(unaligned=True)
        turn, duration = _turn(decoded), decoded.duration or max(round(1 / rate / tick), 1)
        aspect = float(fraction(shaper.sample_aspect_ratio) or 1)
        frame = Frame(
            name=str(number),
            number=number,
            pixels=turn(decoded.to_ndarray(format="rgba" if has_alpha(decoded) else "rgb24")),
            time=clock.time(decoded.best_effort_timestamp, duration),
            duration=duration,
            tick=tick,
            rate=rate,
            total=stream.frames,
            aspect=1 / aspect if turn.swaps else aspect,
            original=Footage(decoded, turn, stream.codec_context.field_order),
        )
        yield frame
    if frame is None:
        raise Error("the file holds no video frames")
    if damaged:
        raise Error(f"the video is damaged at frame {some(damaged)}; the rest was read")
    if container.is_damaged:
        raise Error(f"the video has a gap or ends early; {frame.number + 1:,} frames were read")
    if len(streams) > 1:
        raise Error(f"only the first of its {len(streams)} video tracks was read")


def _decoded(container: Container, stream: Any, damaged: list[int]) -> Iterator[tuple[int, Any]]:
    """Frames keep the numbers that they have in a whole file. Those of bad ones go to `damaged`."""
    av, decoder = pyav(), stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in ("vp8", "vp9"):  # FFmpeg's own drop alpha
        decoder = av.CodecContext.create("libvpx" if decoder.name == "vp8" else "libvpx-vp9", "r")
    indexed, count, number = len(stream.index_entries), 0, 0
    lost: list[int] = []  # a heap of times, since frames are not stored in the order shown
    own = (packet for packet in container.packets() if packet.stream_index == stream.index)
    for packet in chain(own, [None]):
        count += packet is not None
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            heapq.heappush(lost, (packet.pts or packet.dts or 0) if packet else 0)
            continue
        for decoded in frames:
            while lost and (decoded.pts is None or lost[0] <= decoded.pts):
                if heapq.heappop(lost) != decoded.pts:
                    damaged.append(number)
                    number += 1
            if decoded.is_corrupt:
                damaged.append(number)
            yield number, decoded
            number += 1
    damaged += range(number, number + len(lost))
    if container.file.format.name.startswith(("avi", "mov")):  # which list their packets
        container.is_damaged |= count < indexed


def _turn(decoded: Any) -> Turn:
    """A display matrix takes a stored (x, y) to (ax + cy, bx + dy)."""
    if (matrix := decoded.side_data.get("DISPLAYMATRIX")) is None:
        return Turn()
    a, b, _, c, d = np.frombuffer(matrix, np.int32, 5).tolist()
    across, down = (c, b) if (swaps := abs(b) > abs(a)) else (a, d)
    return Turn(swaps, -1 if across < 0 else 1, -1 if down < 0 else 1)
