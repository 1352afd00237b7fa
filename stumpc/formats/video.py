"""Frames from a video, a folder or a zip of images, and frames into a video."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.formats.decoding import decoded
from stumpc.formats.files import PathLike, filling, naming
from stumpc.formats.images import SUFFIXES, Pixels, Unencodable, find_images, pixels
from stumpc.formats.outputs.media import VIDEO_MARK
from stumpc.formats.parsing import brief

MAX_MEMBER_BYTES = 1 << 28
CODECS = {".mp4": "h264", ".mov": "h264", ".mkv": "h264", ".avi": "mpeg4", ".webm": "vp9"}
_IMAGE_RATE = Fraction(25)
_HIGHEST_BIT_RATE = 1 << 29


class Frame(NamedTuple):
    """An image's name is its path within the folder or zip; a video's frames go by number from 0.

    `total` is the number of frames, or 0 if a video does not say. `rate` is in frames a second.
    """

    name: str
    pixels: Pixels
    total: int
    rate: Fraction = _IMAGE_RATE


def read_frames(path: PathLike) -> Generator[Frame, None, None]:
    """One frame at a time. Images come in the order of their names, with 9 before 10."""
    source = Path(path)
    if source.is_dir():
        files = {file.relative_to(source).as_posix(): file for file in find_images(source)}
        for name in sorted(files, key=_natural):
            yield Frame(name, pixels(files[name]), len(files))
        return
    with naming(path):
        source.stat()
        yield from _zipped(source) if source.suffix.lower() == ".zip" else _filmed(source)


@contextmanager
def writing_video(
    path: PathLike, rate: Fraction, mark: str = VIDEO_MARK
) -> Iterator[Callable[[Pixels], None]]:
    """Yield a function that adds an RGB frame. Every frame takes the size of the first."""
    with naming(path):
        av, codec = _pyav(), CODECS.get(Path(path).suffix.lower())
        if codec is None:
            raise Error(f"the name of a video must end in {', '.join(CODECS)}")
    try:
        with filling(path) as scratch, av.open(str(scratch), "w") as container:
            container.metadata["comment"] = mark
            stream, count = container.add_stream(codec, rate := _writable(rate)), 0

            def add(frame: Pixels) -> None:
                nonlocal count
                if not count:  # the codecs need even sides
                    coder = stream.codec_context
                    coder.height, coder.width = (side + side % 2 for side in frame.shape[:2])
                    coder.bit_rate = _bit_rate(frame, rate)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
                count += 1

            yield add
            container.mux(stream.encode())
    except av.FFmpegError as error:  # `filling` has dealt with those of the disk
        raise Unencodable(f"{path}: the video cannot be written: {error.strerror}") from error


def _bit_rate(frame: Pixels, rate: Fraction) -> int:
    height, width = (side + side % 2 for side in frame.shape[:2])
    return min(int(height * width * rate / 3), _HIGHEST_BIT_RATE)


def _writable(rate: Fraction) -> Fraction:
    """MPEG-4 counts at most 65,535 ticks a second, and Matroska at most 1,000 frames."""
    return 1 / (1 / min(rate, Fraction(1000))).limit_denominator(65535)


def _zipped(path: Path) -> Iterator[Frame]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = sorted(filter(_is_image, archive.namelist()), key=_natural)
            if not names:
                raise Error("the zip holds no images")
            for name in names:
                with naming(brief(name)):
                    if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
                        raise Error(f"it unpacks to over the limit of {MAX_MEMBER_BYTES >> 20} MB")
                    image = decoded(io.BytesIO(archive.read(name)))
                yield Frame(name, image, len(names))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Error(f"the zip cannot be read: {brief(error)}") from error


def _filmed(path: Path) -> Iterator[Frame]:
    number = -1
    try:
        with _opened(path) as container:
            for stream in container.streams.video[:1]:
                given = stream.average_rate or _IMAGE_RATE  # from PyAV 19, not a Fraction
                rate = Fraction(given.numerator, given.denominator)
                for number, frame in enumerate(container.decode(stream)):
                    upright = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                    yield Frame(str(number), upright, stream.frames, rate)
    except Error:
        raise
    except Exception as error:  # PyAV raises many types besides its own
        cause = getattr(error, "strerror", None) or brief(error)
        raise Error(f"the file is not a video, or is damaged: {cause}") from error
    if number < 0:
        raise Error("the file holds no video frames")


def _opened(path: Path) -> Any:
    """A playlist may name other places, so only local files are allowed."""
    av = _pyav()
    # Before version 19, PyAV refuses a video whose title is not UTF-8.
    lenient = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    return av.open(str(path.resolve()), options={"protocol_whitelist": "file"}, **lenient)


def _pyav() -> Any:
    try:
        import av
    except ImportError:
        raise Error("videos need PyAV: install stumpc's video extra, or pip install av") from None
    return av


def _is_image(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not any(part[0] == "." for part in path.parts)


def _natural(name: str) -> list[str]:
    return [part.rjust(40, "0") if part.isdigit() else part for part in re.split(r"(\d+)", name)]
