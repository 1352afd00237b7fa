"""Finds the images that annotations name, also after they were moved or renamed."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from stumpc.data.annotations import Record
from stumpc.data.splits import split_named, stem_of
from stumpc.errors import Error
from stumpc.formats.images import SUFFIXES
from stumpc.formats.parsing import some

MAX_FILES = 5_000_000
USUAL_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
)  # YOLO's tools read these
IMAGE_FOLDERS = ("images", "JPEGImages")
_LABEL_FOLDERS = ("annotations", "annotation", "labels")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}((-[0-9a-f]{4}){3}-[0-9a-f]{12})?(-|__)(?=.)")


def absolute(path: Path) -> Path:
    """Links stay as they are, since the names of their folders tell the layout."""
    return Path(os.path.normpath(path.absolute()))


def files_under(folder: Path) -> Iterator[Path]:
    """The visible files at any depth, in order. Links are followed, to each folder once."""
    seen, count = set(), 0
    for place, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(place)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        if (count := count + len(names)) > MAX_FILES:
            raise Error(f"{folder} holds more than the limit of {MAX_FILES:,} files")
        yield from (Path(place, name) for name in sorted(names) if name[0] != ".")


def images_under(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.suffix.lower() in SUFFIXES]


def plain_stem(name: str) -> str:
    """A name's stem, without the spaces and punctuation that an upload changes."""
    return re.sub(r"[^-\w.]", "", stem_of(_folded(unquote(name))).replace(" ", "_"))


def stem_before_upload(name: str) -> str:
    """Label Studio also puts a hash in front."""
    return _UPLOAD_PREFIX.sub("", plain_stem(name))


def dataset_root(folder: Path) -> Path:
    """The folder itself, or the one that holds it as annotations/ or labels/train/."""
    whole = absolute(folder)
    for up, place in enumerate([whole, whole.parent], 1):
        if place.name.lower() in _LABEL_FOLDERS:
            return Path(os.path.normpath(folder.joinpath(*[".."] * up)))
    return folder


class Finder:
    """Looks where a name points, and then searches `images`, or else all of `root`."""

    def __init__(self, root: Path, images: Path | None = None) -> None:
        self.root, self.images = images or dataset_root(root), images
        self._folders: dict[Path, list[Path]] = {}
        self._claims: dict[Path, tuple[tuple[str, ...], bool]] = {}

    def find(self, record: Record) -> Path | None:
        stated = record.image.replace("\\", "/")
        names = [stated] if stated else []
        if record.sidecar and stem_of(record.file.stem) != stem_of(stated):
            # Tools pair such files by name, and leave the name inside as it was before a renaming.
            named = Path(record.file.stem).suffix.lower() in SUFFIXES
            names.insert(0, record.file.stem + ("" if named else PurePosixPath(stated).suffix))
        folders = self._usual_folders(record.file.parent)
        for name in names:
            if path := next(filter(os.path.isfile, (folder / name for folder in folders)), None):
                return self._claim(path, name, exact=True)
            if name != stated and (near := self._search(name, record, folders)):
                return near
        for name in names:
            if moved := self._search(name, record):
                return self._claim(moved, name, exact=record.sidecar)
        return None

    def missing(self, records: Iterable[Record]) -> Error:
        names = dict.fromkeys(record.image or record.file.stem for record in records)
        return Error(f"cannot find {some(list(names))} in {self.root}")

    def _usual_folders(self, home: Path) -> list[Path]:
        if home not in self._folders:
            bases = home, Path(os.path.normpath(home / "..")), home / ".."  # `home` may be a link
            usual = [base / name for base in bases for name in IMAGE_FOLDERS]
            places = [self.images, home] if self.images else [home, *usual]
            self._folders[home] = [place for place in (*places, Path()) if place.is_dir()]
        return self._folders[home]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for image in images_under(self.root):
            found[plain_stem(image.name)].append(image)
        return found

    def _search(self, name: str, record: Record, folders: Sequence[Path] = ()) -> Path | None:
        """The image of this stem whose path is most like the name, and then like the file's own."""
        alike, stem = self._by_stem.get(plain_stem(name), []), stem_of(_folded(name))
        candidates = [image for image in alike if stem_of(_folded(image.name)) == stem]
        if not candidates and (_UPLOAD_PREFIX.match(stem) or "%" in stem):
            candidates = alike or self._by_stem.get(stem_before_upload(name), [])
        if folders:
            candidates = [image for image in candidates if image.parent in folders]
        ranked = defaultdict(list)
        for image in candidates:
            if likeness := self._likeness(image, name, record):
                ranked[likeness].append(image)
        best = ranked[max(ranked)] if ranked else [None]
        if len(best) > 1:
            raise Error(
                f"{some([name])} could be any of {some(best)}; name its folder with --images"
            )
        return best[0]

    def _likeness(self, image: Path, name: str, record: Record) -> tuple[int, ...] | None:
        """None for an image that cannot stand in: a mask, or test/1.jpg for a lost train/1.jpg."""
        *wanted, wanted_name = _parts(name)
        *folders, own_name = _parts(absolute(image))
        home = _parts(absolute(record.file.parent))
        inside = _parts(image.relative_to(self.root))[:-1]
        split, stated = split_named(*inside), split_named(*wanted[-2:])
        if record.sidecar and not self.images:
            stated = split_named(*home[len(_parts(absolute(self.root))) :][-2:])
        if split and stated and split != stated:
            return None
        if own_name != wanted_name and any("mask" in f or "segmentation" in f for f in inside):
            return None
        return (
            _shared(reversed(folders), reversed(wanted)),
            bool(split) and split == (stated or record.split or split_named(record.file.stem)),
            _shared(folders, home),
            _shared(reversed(folders), reversed(home)),
            own_name == wanted_name,
            name.endswith(image.name),
            image.suffix.lower() in USUAL_SUFFIXES,
        )

    def _claim(self, path: Path, name: str, exact: bool) -> Path:
        """A search must not give two different names one image."""
        parts = _parts(name)
        other, was_exact = self._claims.setdefault(path, (parts, exact))
        alike = _shared(reversed(parts), reversed(other)) == min(len(parts), len(other))
        if not alike and not (exact and was_exact):
            raise Error(f"{path} could be either of {some(['/'.join(other), name])}")
        return path


def _folded(name: str) -> str:
    """macOS stores an accent as a character of its own."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def _parts(name: str | Path) -> tuple[str, ...]:
    return PurePosixPath(_folded(str(name)).replace("\\", "/")).parts or ("",)


def _shared(these: Iterable[str], those: Iterable[str]) -> int:
    """How many parts are alike from the start."""
    return sum(takewhile(bool, map(eq, these, those)))
