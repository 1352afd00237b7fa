"""Which files are pictures or videos, and those that a folder holds."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stumpc.formats.images import SUFFIXES

# Pillow would take the thumbnail of many of these for the photo.
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".iiq", ".nef", ".nrw", ".orf", ".pef", ".raf"}
    | {".erf", ".kdc", ".mos", ".mrw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
# With those that cannot be read, which must be named and not passed over.
_PICTURES = frozenset(
    {".apng", ".avifs", ".dcm", ".dds", ".exr", ".hdr", ".heics", ".j2k", ".jpf", ".jpx", ".jxl"}
    | {".dpx", ".ico", ".jxr", ".pcx", ".pfm", ".psd", ".qoi", ".sgi", ".tga"}
    | {*SUFFIXES, *RAW_SUFFIXES}
)
_VIDEOS = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv"}
    | {".h264", ".h265", ".hevc", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv"}
    | {".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".rm", ".rmvb", ".ts"}
    | {".ivf", ".m1v", ".nut", ".ogm", ".vob", ".webm", ".wmv", ".wtv", ".y4m"}
)
MEDIA_SUFFIXES = _PICTURES | _VIDEOS
_SOUNDS = ".m4a", ".m4b", ".mka", ".weba"  # which begin as videos do
_PICTURE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(hei|hev|mif1|msf1|avi)",
    re.DOTALL,
)
_VIDEO_START = re.compile(
    # The last is a transport stream, whose packets each begin with a G.
    rb"....ftyp|RIFF....AVI |\x1aE\xdf\xa3|\0\0\x01[\xb3\xba]|FLV\x01|(G.{187}){5}",
    re.DOTALL,
)


def is_picture(name: str) -> bool:
    return _kind(name) == "picture"


def is_video(name: str) -> bool:
    return _kind(name) == "video"


def media_in(folder: Path) -> Iterator[str]:
    """The visible pictures and videos at any depth, in the order of their paths.

    A link to a folder is followed, unless it leads to or around one that is read anyway.
    """
    read = [folder.resolve()]

    def walk(folder: Path) -> Iterator[str]:
        with os.scandir(folder) as entries:
            visible = {e.name: (e.is_dir(), e.is_symlink()) for e in entries if e.name[0] != "."}
        for name, (is_folder, is_link) in sorted(visible.items()):
            path = folder / name
            if is_folder and is_link:
                real = path.resolve()
                if any(real.is_relative_to(one) or one.is_relative_to(real) for one in read):
                    continue
                read.append(real)
            if is_folder:
                yield from walk(path)
            elif _kind(str(path)):
                yield str(path)

    return walk(folder)


def _kind(name: str) -> str | None:
    """By its suffix or, if that says nothing, by its first bytes."""
    suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122 (it runs for every file)
    if suffix in MEDIA_SUFFIXES:
        return "video" if suffix in _VIDEOS else "picture"
    if suffix not in _SOUNDS and os.path.isfile(name):  # noqa: PTH113 (it never raises)
        with suppress(OSError), Path(name).open("rb") as file:
            if _PICTURE_START.match(start := file.read(1024)):
                return "picture"
            if _VIDEO_START.match(start):
                return "video"
    return None
