"""Annotated copies: apart from each other, and never onto an input."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.images import Pixels, Unencodable
from stumpc.formats.outputs import claim, identity, media
from stumpc.tasks.batch.inputs import is_video

_KEPT_SUFFIXES = (
    ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".mp4", ".mov", ".mkv", ".avi",
    ".webm",
)  # fmt: skip
_MARK = ".stumpc-copies"


@dataclass(frozen=True)
class Copies:
    """In `folder`, each copy has the path that its input has below `root`."""

    folder: Path
    root: str

    @classmethod
    def plan(cls, names: Sequence[str], folder: Path) -> Self:
        """`root` is the folder that all the inputs share."""
        homes = {_whole(home) for home in {os.path.dirname(name) for name in names}}  # noqa: PTH120
        if len({Path(home).drive for home in homes}) > 1:
            raise Error("the inputs are on several drives; draw one drive's at a time")
        copies = cls(folder.absolute(), os.path.commonpath(homes))
        copies._check(names)
        with naming(folder):
            folder.mkdir(parents=True, exist_ok=True)
        return copies

    def path(self, name: str) -> Path:
        added = ".mp4" if is_video(name) else ".png"
        kept = name.lower().endswith(_KEPT_SUFFIXES)
        return self.folder / (os.path.relpath(name, self.root) + ("" if kept else added))

    def _check(self, names: Sequence[str]) -> None:
        originals: dict[Path, str] = {}
        for name in names:
            if _whole(other := originals.setdefault(self.path(name), name)) != _whole(name):
                raise Error(f"{name} and {other} would share one copy; rename one of them")
        present = (
            (path, media.video_of(name) if is_video(name) else media.copy_of(name))
            for path, name in originals.items()
            if identity(path)
        )
        claim(*present, inputs=names)


def set_aside(folder: Path, inputs: Sequence[Path]) -> Path | None:
    """The folder, if it lies in an input and holds only copies, which no later run should scan."""
    with naming(folder):
        if {path.resolve() for path in inputs}.isdisjoint(folder.resolve().parents):
            return None
        if not (folder.is_dir() and any(folder.iterdir())):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _MARK).touch()
        return folder if (folder / _MARK).exists() else None


def save_copy(image: Pixels, boxes: ArrayLike, path: Path) -> None:
    from stumpc.tasks.drawing import draw_boxes

    try:
        media.save_picture(draw_boxes(image, boxes), path, media.COPY_MARK)
    except Error:
        raise
    except ValueError as error:  # such as a size that the format cannot hold
        raise Unencodable(f"its copy cannot be written: {error}") from error


@contextmanager
def filming(path: Path, rate: Fraction) -> Iterator[Callable[[Pixels, ArrayLike], None]]:
    """Yield a function that adds a frame, with its boxes, to a video."""
    from stumpc.formats.video import writing_video
    from stumpc.tasks.drawing import draw_boxes

    with writing_video(path, rate) as add:
        yield lambda frame, boxes: add(np.asarray(draw_boxes(frame, boxes)))


def _whole(name: str) -> str:
    return os.path.abspath(name)  # noqa: PTH100 (unlike with `resolve`, a link keeps its name)
