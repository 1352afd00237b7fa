"""An image with its boxes, as trainers and `evaluate` take it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stumpc.data.annotations import Annotation
from stumpc.errors import Error
from stumpc.formats.images import ImageLike, Pixels, grey
from stumpc.formats.parsing import some
from stumpc.formats.tables.headings import loosely

Boxes = NDArray[np.float64]
Names = NDArray[np.str_]


def _no_names() -> Names:
    return np.empty(0, str)


@dataclass(frozen=True, eq=False)
class Sample:
    """An image, read when needed. Without `boxes` it is a crop of one object, or a background.

    Annotations also give the class of each box, and the class and kind of each ignored box.
    An ignored box without a class is ignored for every class. `landmarks` are (boxes, K, 2) of
    x and y, with NaN for those that are not marked.
    """

    source: ImageLike
    boxes: Boxes | None = None
    ignored: Boxes = field(default_factory=lambda: np.empty((0, 4)))
    labels: Names = field(default_factory=_no_names)
    ignored_labels: Names = field(default_factory=_no_names)
    ignored_kinds: Names = field(default_factory=_no_names)
    landmarks: Boxes | None = None
    names: tuple[str, ...] = ()  # all the classes of its data set, in their order

    @classmethod
    def annotated(
        cls,
        source: ImageLike,
        annotations: Sequence[Annotation],
        parts: Sequence[str] = (),
        names: tuple[str, ...] = (),
    ) -> Self:
        """`parts` names the landmarks, in their order."""
        kept, ignored = (
            [a for a in annotations if bool(a.ignored) == flag] for flag in (False, True)
        )
        points = [[dict(a.landmarks).get(name, (np.nan,) * 2) for name in parts] for a in kept]
        return cls(
            source,
            np.array([annotation.box for annotation in kept], float).reshape(-1, 4),
            np.array([annotation.box for annotation in ignored], float).reshape(-1, 4),
            np.array([annotation.label for annotation in kept], str),
            np.array([annotation.label for annotation in ignored], str),
            np.array([annotation.ignored for annotation in ignored], str),
            np.array(points, float).reshape(len(kept), len(parts), 2),
            names,
        )

    def only(self, label: str) -> Self:
        """Without the boxes of other classes."""
        sample = self
        if self.boxes is not None and len(self.labels):
            kept = self.labels == label
            sample = replace(sample, boxes=self.boxes[kept], labels=self.labels[kept])
            sample = replace(sample, landmarks=self.points()[kept])
        if len(self.ignored_labels):
            kept = (self.ignored_labels == label) | (self.ignored_labels == "")
            sample = replace(
                sample, ignored=self.ignored[kept], ignored_labels=self.ignored_labels[kept],
                ignored_kinds=self.ignored_kinds[kept],
            )  # fmt: skip
        return sample

    def named(self, label: str) -> Self:
        """With this class for each object that has none, as a crop has not."""
        own = self.labels.tolist() or [""] * (1 if self.boxes is None else len(self.boxes))
        return replace(self, labels=np.array([name or label for name in own], str))

    def points(self) -> Boxes:
        """The landmarks of each box, which may be none."""
        count = 0 if self.boxes is None else len(self.boxes)
        return np.empty((count, 0, 2)) if self.landmarks is None else self.landmarks

    def pixels(self) -> Pixels:
        return grey(self.source)

    def objects(self, pixels: Pixels | None = None) -> Boxes:
        """The box of each object. Given the pixels, it checks that each is in the image."""
        if self.boxes is None:
            height, width = (self.pixels() if pixels is None else pixels).shape[:2]
            return np.array([[0, 0, width, height]], np.float64)
        if pixels is not None:
            size, corners, extents = pixels.shape[1::-1], self.boxes[:, :2], self.boxes[:, 2:]
            centres = corners + extents / 2
            for box in self.boxes[((centres < 0) | (centres > size) | (extents / 2 > size)).any(1)]:
                name = self.source if isinstance(self.source, Path) else "an image"
                numbers = " ".join(f"{value:g}" for value in box)
                raise Error(
                    f"{name}: box {numbers} is mostly outside its {size[0]}x{size[1]} image"
                )
        return self.boxes


def classes_of(samples: Sequence[Sample]) -> list[str]:
    """The classes that have a box, in their data set's order. Boxes without a class give ""."""
    found = {label for sample in samples for label in sample.labels.tolist()}
    listed = (name for names in dict.fromkeys(s.names for s in samples) for name in names)
    return [name for name in dict.fromkeys([*listed, *sorted(found)]) if name in found]


def chosen_class(classes: Sequence[str], label: str | None) -> str:
    """The class that a user means by this label, or else the only one."""
    known = some([name or "(none)" for name in classes], 10) if any(classes) else "no labels"
    if label is None:
        if len(classes) > 1:
            raise Error(f"choose one of its labels with --label: {known}")
        return "".join(classes)
    if (name := class_named(str(label), classes)) is None:
        raise Error(f"no box has the label {label!r}; it has: {known}")
    return name


def class_named(name: str, classes: Sequence[str]) -> str | None:
    """Letter case and spacing count only where they tell classes apart."""
    alike = [own for own in classes if loosely(own) == loosely(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None
