"""The frames of a video or an animation, of a folder of them, or of a folder or zip of images."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from pathlib import Path, PurePosixPath

from stumpc.errors import Error
from stumpc.formats.decoding import read_pages
from stumpc.formats.decoding.opening import File
from stumpc.formats.files import PathLike, naming
from stumpc.formats.media_files import MEDIA_SUFFIXES, is_picture, is_video, media_in
from stumpc.formats.outputs.media import VIDEO
from stumpc.formats.parsing import brief, some
from stumpc.formats.video.reading import IMAGE_RATE, Frame, read_video

MAX_MEMBER_BYTES = 1 << 28
_MILLISECOND = Fraction(1, 1000)

Complain = Callable[[str], None]


def read_frames(path: PathLike, complain: Complain | None = None) -> Generator[Frame, None, None]:
    """One frame at a time. Files come in the order of their names, with 9 before 10.

    What cannot be read costs only its own frames. After the last frame, it is named to `complain`.
    It is an error if there is no such function, or no frame.
    """
    source, flaws, frame = Path(path), list[str](), None
    with naming(path):
        try:
            for frame in _frames(source, flaws.append):
                yield frame
        except Error as error:
            flaws.append(str(error))
        for flaw in flaws:
            if frame is None or complain is None:
                raise Error(flaw)
            complain(f"{path}: {flaw}")


def _frames(source: Path, complain: Complain) -> Iterator[Frame]:
    source.stat()
    if source.is_dir():
        files = [file for file in map(Path, media_in(source)) if not _is_annotated(file)]
        names = [file.relative_to(source).as_posix() for file in files]
        if not names or any(is_picture(str(file)) for file in files):
            names = _images_among(names, source, complain)
        yield from _joined(names, lambda name: _of_file(source / name), complain)
    elif source.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(source) as archive:
                names = list(filter(_is_visible_media, archive.namelist()))
                names = _images_among(names, source, complain)
                yield from _joined(names, lambda name: _pages(_unpacked(archive, name)), complain)
        except zipfile.BadZipFile as error:
            raise Error(f"the zip cannot be read: {brief(error)}") from error
    else:
        yield from (frame._replace(name=str(frame.number)) for frame in _of_file(source))


def _joined(
    names: list[str], read: Callable[[str], Iterator[Frame]], complain: Complain
) -> Iterator[Frame]:
    """The files' frames as one sequence. Each has its file's name before any of its own."""
    first, start = 0, Fraction(0)
    for name in sorted(names, key=_natural):
        count, end = 1, start
        try:
            for frame in read(name):
                time = frame.time + round(start / frame.tick)
                count, end = frame.number + 1, (time + frame.duration) * frame.tick
                yield frame._replace(
                    name=f"{name}#{frame.name}" if frame.name else name,
                    number=first + frame.number,
                    time=time,
                    total=max(len(names), first + frame.total),
                )
        except (Error, OSError) as error:
            complain(f"{brief(name)}: {getattr(error, 'strerror', None) or error}")
        first, start = first + count, end


def _of_file(file: Path) -> Iterator[Frame]:
    return _pages(file) if is_picture(str(file)) else read_video(file)


def _pages(file: File) -> Iterator[Frame]:
    time = 0
    for page in read_pages(file):
        duration = round(page.milliseconds or 1000 / IMAGE_RATE)
        yield Frame(
            name="" if page.number is None else str(page.number),
            number=page.number or 0,
            pixels=page.pixels,
            time=time,
            duration=duration,
            tick=_MILLISECOND,
            total=page.total,
            aspect=page.aspect,
            original=page,
        )
        time += duration


def _images_among(names: list[str], holder: Path, complain: Complain) -> list[str]:
    """A video beside images is likely their source, so it is no part of their sequence."""
    videos = {name for name in names if is_video(str(holder / name))}
    if len(videos) == len(names):
        raise Error("it holds no images")
    if videos:
        complain(f"its images were read, but not {some(sorted(videos))}; give a video on its own")
    return [name for name in names if name not in videos]


def _is_annotated(file: Path) -> bool:
    """Whether it is the video that an earlier run made of these frames."""
    return is_video(str(file)) and file.is_file() and VIDEO.is_own(file)


def _unpacked(archive: zipfile.ZipFile, name: str) -> File:
    if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
        raise Error(f"it unpacks to over the limit of {MAX_MEMBER_BYTES >> 20} MB")
    try:
        member = io.BytesIO(archive.read(name))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Error(f"the zip cannot be read: {brief(error)}") from error
    member.name = name
    return member


def _is_visible_media(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in MEDIA_SUFFIXES and not any(part[0] == "." for part in path.parts)


def _natural(name: str) -> tuple[list[str], str]:
    parts = re.split(r"(\d+)", name)
    return [part.rjust(40, "0") if part.isdigit() else part for part in parts], name
