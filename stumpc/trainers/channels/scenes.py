"""The images of a run: checked, made alike, kept in memory, and parted into two sets."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from stumpc.data.groups import find_groups, hold_out
from stumpc.data.samples import Sample
from stumpc.formats.images import ImageLike, Pixels, pixels, rgb
from stumpc.trainers.inputs import decoded_pictures
from stumpc.trainers.job import Job
from stumpc.trainers.weak.kernels import Array

_MOST_KEPT_BYTES = 500 << 20  # further images are read each time
_MOST_HELD_OUT = 150  # images, for each class
_CROP_RIM = 0.3  # of a crop's side, mirrored around it
_FAINTEST_COLOUR = 2  # grey levels between red and blue, on average


@dataclass(frozen=True, eq=False)
class Scene(Sample):
    """Its boxes count in the pixels that `pixels` gives, which are reduced `shrink` times.

    Only a `complete` scene, in which every object has a box, gives negatives.
    """

    boxes: Array = None  # type: ignore[assignment]
    complete: bool = True
    shrink: int = 1
    size: tuple[int, int] = (0, 0)
    file: str = ""

    def pixels(self) -> Pixels:
        image = _opaque(self.source)
        return image if self.shrink == 1 else np.asarray(Image.fromarray(image).reduce(self.shrink))

    @property
    def name(self) -> str:
        return self.file or "an array"

    def seen(self, colour: bool) -> Pixels:
        return as_seen(self.pixels(), colour)


def _opaque(source: ImageLike) -> Pixels:
    image = pixels(source)
    return image if image.ndim == 2 else image[..., :3]


def as_seen(image: Pixels, colour: bool) -> Pixels:
    """A model of colour gets three channels even if the image is grey."""
    return rgb(image) if colour else image


@dataclass(frozen=True)
class Scenes:
    training: list[Scene]
    held_out: list[Scene]
    colour: bool  # whether nearly all have any
    digest: str

    @classmethod
    def read(
        cls, objects: Sequence[Sample], backgrounds: Sequence[Sample],
        shrink: int, job: Job,
    ) -> Self:  # fmt: skip
        """Decode every image once. All are for training until some are held out."""
        scenes, coloured, digest, room = [], [], hashlib.sha256(), _MOST_KEPT_BYTES
        complete, pictures = job.settings.fully_labelled, [*objects, *backgrounds]
        for index, picture, image in decoded_pictures(pictures, job, lambda p: _opaque(p.source)):
            if index < len(objects) and picture.boxes is None:
                scene = _of_crop(image, labels_of(picture), shrink)
            else:
                scene = _of_photo(picture, image, complete or index >= len(objects), shrink)
            image = scene.pixels()
            scene = replace(scene, file=getattr(picture.source, "name", ""))
            for part in (
                np.array(image.shape),
                image[::7],
                scene.boxes,
                scene.ignored,
                scene.labels,
            ):
                digest.update(part.tobytes())
            coloured.append(_has_colour(image))
            if (room := room - image.nbytes) > 0 or not isinstance(picture.source, Path):
                scene = replace(scene, source=image, shrink=1)
            elif picture.boxes is not None or index >= len(objects):
                scene = replace(scene, source=picture.source.absolute())
            scenes.append(scene)
        # If only the objects or only the backgrounds had colour, that is all it would tell.
        parts = coloured[: len(objects)], coloured[len(objects) :]
        colour = all(np.mean(part) >= 0.8 for part in parts if part)
        return cls(scenes, [], colour, digest.hexdigest())

    def holding_out(self, share: float, classes: Sequence[str], seed: int) -> Self:
        """Copies of a photo and frames of a clip stay on one side."""
        order = np.random.default_rng(seed).permutation(len(self.training)).tolist()
        held = held_out_flags(self.training, classes, share, seed)
        training = [self.training[number] for number in order if not held[number]]
        held_out = [self.training[number] for number in order if held[number]]
        if not (any(s.complete for s in training) and any(len(s.boxes) for s in held_out)):
            return replace(self, training=training + held_out)
        return replace(self, training=training, held_out=held_out)

    @property
    def for_judging(self) -> list[Scene]:
        """The held-out scenes or, if there are none, some of the others."""
        if self.held_out:
            return self.held_out
        return sorted(self.training, key=lambda scene: not len(scene.boxes))[:_MOST_HELD_OUT]

    def __iter__(self) -> Iterator[Scene]:
        return iter((*self.training, *self.held_out))


def held_out_flags(
    scenes: Sequence[Scene], classes: Sequence[str], share: float, seed: int
) -> Array:
    groups = find_groups((scene.pixels() for scene in scenes), [scene.file for scene in scenes])
    ids = [np.flatnonzero(np.isin(classes, scene.labels)) for scene in scenes]
    return hold_out(groups.numbers, ids, share, seed, _MOST_HELD_OUT)


def _of_photo(picture: Sample, image: Pixels, complete: bool, shrink: int) -> Scene:
    boxes = np.empty((0, 4)) if picture.boxes is None else picture.boxes
    size = -(-image.shape[1] // shrink), -(-image.shape[0] // shrink)
    known = {field.name: getattr(picture, field.name) for field in fields(Sample)}
    known |= {"source": image, "boxes": boxes / shrink, "ignored": picture.ignored / shrink}
    known["labels"] = labels_of(picture)[: len(boxes)]
    return Scene(**known, complete=complete, shrink=shrink, size=size)


def _of_crop(image: Pixels, labels: Array, shrink: int) -> Scene:
    height, width = image.shape[:2]
    left, top = round(_CROP_RIM * width), round(_CROP_RIM * height)
    rimmed = np.pad(image, [(top, top), (left, left), (0, 0)][: image.ndim], "reflect")
    picture = Sample(rimmed, np.array([[left, top, width, height]], float), labels=labels)
    return _of_photo(picture, rimmed, False, shrink)


def labels_of(picture: Sample) -> Array:
    """The class of each object. A crop, or a box without one, has the class ""."""
    count = 1 if picture.boxes is None else len(picture.boxes)
    return picture.labels if len(picture.labels) else np.full(count, "")


def _has_colour(image: Pixels) -> bool:
    some = image[:: len(image) // 32 + 1, :: len(image) // 32 + 1].astype(np.int16)
    return image.ndim == 3 and bool(np.ptp(some, axis=2).mean() >= _FAINTEST_COLOUR)
