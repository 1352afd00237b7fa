"""Annotated or blurred copies: apart from each other, and never onto an input."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.images import Pixels, Unencodable
from stumpc.formats.outputs import Kind, claim, identity, media
from stumpc.runtime.findings import Detections
from stumpc.tasks.batch.inputs import is_video
from stumpc.tasks.blurring import blur_boxes, bridging

_KEPT_SUFFIXES = (
    ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".mp4", ".mov", ".mkv", ".avi",
    ".webm",
)  # fmt: skip
_MARK = ".stumpc-copies"
_BRIDGED_SECONDS, _BRIDGED_FRAMES = 0.4, (3, 24)

AddFrame = Callable[[Pixels, Detections], None]


@dataclass(frozen=True)
class Copies:
    """In `folder`, each copy has the path that its input has below `root`."""

    marks: ClassVar = media.COPY_MARK, media.VIDEO_MARK

    folder: Path
    root: str
    labelled: bool = field(default=False, repr=False)  # whether boxes get their classes

    @classmethod
    def plan(cls, names: Sequence[str], folder: Path, labelled: bool = False) -> Self:
        """`root` is the folder that all the inputs share."""
        homes = {_whole(home) for home in {os.path.dirname(name) for name in names}}  # noqa: PTH120
        if len({Path(home).drive for home in homes}) > 1:
            raise Error("the inputs are on several drives; copy one drive's at a time")
        copies = cls(folder.absolute(), os.path.commonpath(homes), labelled)
        copies._check(names)
        with naming(folder):
            folder.mkdir(parents=True, exist_ok=True)
        return copies

    def path(self, name: str) -> Path:
        added = ".mp4" if is_video(name) else ".png"
        kept = name.lower().endswith(_KEPT_SUFFIXES)
        return self.folder / (os.path.relpath(name, self.root) + ("" if kept else added))

    def save(self, image: Pixels, found: Detections, path: Path) -> None:
        """Only pixels are copied, so no thumbnail in the input's metadata comes along."""
        try:
            media.save_picture(self._marked(image, found), path, self.marks[0])
        except Error:
            raise
        except ValueError as error:  # such as a size that the format cannot hold
            raise Unencodable(f"its copy cannot be written: {error}") from error

    @contextmanager
    def filming(self, path: Path, rate: Fraction) -> Iterator[AddFrame]:
        """Yield a function that adds a frame, with its boxes, to a video."""
        with self._writing(path, rate) as add:
            yield lambda frame, found: add(np.asarray(self._marked(frame, found)))

    def _writing(
        self, path: Path, rate: Fraction
    ) -> AbstractContextManager[Callable[[Pixels], None]]:
        from stumpc.formats.video import writing_video

        return writing_video(path, rate, self.marks[1])

    def _marked(self, image: Pixels, found: Detections) -> Image.Image:
        from stumpc.tasks.drawing import draw_detections

        return draw_detections(image, found, self.labelled)

    def _kind(self, name: str) -> Kind:
        return media.VIDEO if is_video(name) else media.COPY

    def _check(self, names: Sequence[str]) -> None:
        originals: dict[Path, str] = {}
        for name in names:
            if _whole(other := originals.setdefault(self.path(name), name)) != _whole(name):
                raise Error(f"{name} and {other} would share one copy; rename one of them")
        present = ((path, self._kind(name)) for path, name in originals.items() if identity(path))
        claim(*present, inputs=names)


class BlurredCopies(Copies):
    """They are a kind of their own, so that a copy that shows its faces never replaces one."""

    marks: ClassVar = media.BLUR_MARK, media.BLUR_MARK

    @contextmanager
    def filming(self, path: Path, rate: Fraction) -> Iterator[AddFrame]:
        reach = int(np.clip(round(_BRIDGED_SECONDS * rate), *_BRIDGED_FRAMES))
        with (
            self._writing(path, rate) as write,
            bridging(lambda *held: write(np.asarray(blur_boxes(*held))), reach) as add,
        ):
            yield lambda frame, found: add(frame, found.boxes)

    def _marked(self, image: Pixels, found: Detections) -> Image.Image:
        return blur_boxes(image, found.boxes)

    def _kind(self, name: str) -> Kind:
        return media.BLURRED


def set_aside(folder: Path, inputs: Sequence[Path]) -> Path | None:
    """The folder, if it lies in an input and holds only copies, which no later run should scan."""
    with naming(folder):
        if {path.resolve() for path in inputs}.isdisjoint(folder.resolve().parents):
            return None
        if not (folder.is_dir() and any(folder.iterdir())):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _MARK).touch()
        return folder if (folder / _MARK).exists() else None


def _whole(name: str) -> str:
    return os.path.abspath(name)  # noqa: PTH100 (unlike with `resolve`, a link keeps its name)
