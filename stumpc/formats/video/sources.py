"""The frames of a video, of an animation, or of a folder or zip of images."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path, PurePosixPath

from stumpc.errors import Error
from stumpc.formats.decoding import read_pages
from stumpc.formats.decoding.opening import File
from stumpc.formats.files import PathLike, naming
from stumpc.formats.media_files import MEDIA_SUFFIXES, is_picture, is_video, media_in
from stumpc.formats.parsing import brief, some
from stumpc.formats.video.reading import IMAGE_RATE, Frame, read_video

MAX_MEMBER_BYTES = 1 << 28
_MILLISECOND = Fraction(1, 1000)

Complain = Callable[[str], None]


def read_frames(path: PathLike, complain: Complain | None = None) -> Generator[Frame, None, None]:
    """One frame at a time. Images come in the order of their names, with 9 before 10.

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
        names = [Path(name).relative_to(source).as_posix() for name in media_in(source)]
        yield from _images(_stills(names, "folder"), source.joinpath, complain)
    elif source.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(source) as archive:
                names = _stills(list(filter(_is_visible_media, archive.namelist())), "zip")
                yield from _images(names, partial(_unpacked, archive), complain)
        except zipfile.BadZipFile as error:
            raise Error(f"the zip cannot be read: {brief(error)}") from error
    elif not is_picture(str(source)):
        yield from read_video(source)
    else:
        yield from _images([""], lambda name: source, complain)


def _images(
    names: Sequence[str], file: Callable[[str], File], complain: Complain
) -> Iterator[Frame]:
    """The pages of a file go by its name and their numbers, or by those alone if it has no name."""
    number = time = 0
    for name in names:
        first = number
        try:
            for page in read_pages(file(name)):
                place = "" if name and page.number is None else str(page.number or 0)
                duration = round(page.milliseconds or 1000 / IMAGE_RATE)
                yield Frame(
                    name="#".join(filter(None, (name, place))),
                    number=number,
                    pixels=page.pixels,
                    time=time,
                    duration=duration,
                    tick=_MILLISECOND,
                    total=max(len(names), page.total),
                    aspect=page.aspect,
                    original=page,
                )
                number, time = number + 1, time + duration
        except (Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            complain(f"{brief(name)}: {cause}" if name else str(cause))
            number = max(number, first + 1)


def _stills(names: list[str], holder: str) -> list[str]:
    if videos := list(filter(is_video, names)):
        warnings.warn(
            f"the {holder}'s videos are not among its frames: {some(videos)}", stacklevel=2
        )
    if not (stills := set(names) - set(videos)):
        raise Error(f"the {holder} holds no images")
    return sorted(stills, key=_natural)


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
