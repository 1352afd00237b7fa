"""Annotated or blurred copies: apart from each other, and never onto an input."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from stumpc.errors import Error
from stumpc.formats.canvas import Edit
from stumpc.formats.decoding import Page
from stumpc.formats.encoding import KEPT_SUFFIXES, Picture, writing_pictures
from stumpc.formats.files import naming
from stumpc.formats.media_files import is_video
from stumpc.formats.outputs import Kind, claim, identity, media
from stumpc.formats.video import ENCODERS, Frame, writing_video
from stumpc.runtime.findings import Detections
from stumpc.tasks.blurring import Cover, bridging, cover_boxes
from stumpc.tasks.drawing import draw_detections

_MARK = ".stumpc-copies"
_BRIDGED_SECONDS, _BRIDGED_FRAMES = 0.4, (3, 24)

# Each takes a video's `Frame`, or the `Picture` of a page.
Add = Callable[[Any, Detections], None]
_Write = Callable[[Any, Edit], None]


@dataclass(frozen=True)
class Copies:
    """In `folder`, each copy has the path that its input has below `root`."""

    marks: ClassVar = media.COPY_MARK, media.VIDEO_MARK
    coloured: ClassVar = True

    # Resume files hold the repr.
    folder: Path
    root: str = ""
    classes: tuple[str, ...] = field(default=(), repr=False)
    cover: Cover = field(default="blur", repr=False)
    keep_sound: bool = field(default=False, repr=False)

    def of(self, names: Sequence[str]) -> Self:
        """With the folder that all these inputs share as the `root`."""
        homes = {_whole(home) for home in {os.path.dirname(name) for name in names}}  # noqa: PTH120
        if len({Path(home).drive for home in homes}) > 1:
            raise Error("the inputs are on several drives; copy one drive's at a time")
        return replace(self, root=os.path.commonpath(homes))

    def prepare(self, names: Sequence[str]) -> None:
        originals: dict[Path, str] = {}
        for name in names:
            if _whole(other := originals.setdefault(self.path(name), name)) != _whole(name):
                raise Error(f"{name} and {other} would share one copy; rename one of them")
        present = ((path, self._kind(name)) for path, name in originals.items() if identity(path))
        claim(*present, inputs=names)
        with naming(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)

    def path(self, name: str) -> Path:
        kept, added = (ENCODERS, ".mp4") if is_video(name) else (KEPT_SUFFIXES, ".png")
        ending = "" if Path(name).suffix.lower() in kept else added
        return self.folder / (os.path.relpath(name, self.root) + ending)

    @contextmanager
    def of_pages(self, source: Path, first: Page) -> Iterator[Add]:
        """Yield a function that adds a page, with its boxes, to the copy of an image file."""
        path, shown = self.path(str(source)), first.milliseconds
        rate = 1000 / max(shown or 0, 10) if first.is_animated else 0
        with (
            writing_pictures(path, first, self.marks[0], as_png=path.name != source.name) as write,
            self._marking(write, rate) as add,
        ):
            yield lambda page, found: add(Picture.of(page, self.coloured), found)

    @contextmanager
    def of_frames(self, name: str, first: Frame) -> Iterator[Add]:
        """The same for a video."""
        sound = Path(name) if self.keep_sound else None
        with (
            writing_video(self.path(name), self.marks[1], sound) as write,
            self._marking(write, float(first.rate)) as add,
        ):
            yield add

    @contextmanager
    def _marking(self, write: _Write, rate: float) -> Iterator[Add]:
        """`rate` is in frames a second, or 0 for pages that do not follow from each other."""
        yield lambda frame, found: write(
            frame, partial(draw_detections, found=found, classes=self.classes)
        )

    def _kind(self, name: str) -> Kind:
        return media.VIDEO if is_video(name) else media.COPY


class BlurredCopies(Copies):
    """They are a kind of their own, so that a copy that shows its faces never replaces one."""

    marks: ClassVar = media.BLUR_MARK, media.BLUR_MARK
    coloured: ClassVar = False

    @contextmanager
    def _marking(self, write: _Write, rate: float) -> Iterator[Add]:
        def emit(frame: Any, boxes: Any) -> None:
            write(frame, partial(cover_boxes, boxes=boxes, cover=self.cover))

        reach = int(np.clip(round(_BRIDGED_SECONDS * rate), *_BRIDGED_FRAMES)) if rate else 0
        with bridging(emit, reach) as add:
            yield lambda frame, found: add(frame, found.boxes)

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
