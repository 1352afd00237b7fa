"""The images of a run: decoded once, reduced to the detail that it needs, and split in two."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from stumpc.data.groups import find_groups, hold_out, thumbnail
from stumpc.data.samples import Sample, classes_of
from stumpc.errors import Error, require
from stumpc.formats.images import Pixels, pixels
from stumpc.model.limits import MAX_CLASSES, MAX_LANDMARKS
from stumpc.trainers.augment.pasting import trimmed
from stumpc.trainers.augment.scenes import Objects, Scene, opaque, reduced
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.cascade.inputs import NO_NEGATIVES, decoded_pictures
from stumpc.trainers.detector.sizes import level_for, smallest_size
from stumpc.trainers.job import Job

_MOST_KEPT_BYTES = 450 << 20  # further images are read each time
_MOST_HELD_OUT = 200  # images, unless a class needs more
_FEWEST_HELD_OUT = 10  # images of a class, if it has enough
_DETAIL = 40.0  # pixels that the smallest objects keep, when the images are reduced
_SMALLEST_CROPPED = 28.0  # crops may have been enlarged, so their objects are sought from this size
_CROP_DETAIL = 100  # pixels that a crop keeps
_LARGEST_THUMBNAIL = 128  # an image up to this size that its one box fills is a crop
_FAINTEST_COLOUR = 2  # grey levels between a pixel's channels, on average
_COLOURED_SHARE = 0.2


@dataclass(frozen=True)
class Part:
    """`photos` include the backgrounds. `crops` show nothing else, so they are pasted on those."""

    photos: list[Scene]
    crops: list[Scene]

    def __add__(self, other: "Part") -> "Part":
        return Part(self.photos + other.photos, self.crops + other.crops)

    @cached_property
    def objects(self) -> Objects:
        return Objects.joined([scene.objects for scene in (*self.photos, *self.crops)])

    @cached_property
    def backgrounds(self) -> list[Scene]:
        return [scene for scene in self.photos if scene.complete and not len(scene.objects)]


@dataclass(frozen=True)
class TrainingSet:
    """Every length counts in the pixels of images that are reduced `shrink` times."""

    training: Part
    held_out: Part
    classes: tuple[str, ...]
    smallest: float  # the size of the finest level
    shrink: int
    colour: bool
    one_scene: bool
    digest: str

    @classmethod
    def read(cls, job: Job, objects: Sequence[Sample], backgrounds: Sequence[Sample]) -> Self:
        objects = _named(objects, job.name)
        classes = classes_of(objects)
        require(
            len(classes) <= MAX_CLASSES, f"a model holds {MAX_CLASSES} classes, not {len(classes)}"
        )
        smallest = job.smallest or _smallest_annotated(objects, classes)
        only_photos = all(sample.boxes is not None for sample in objects)
        shrink = 2 ** max(int(math.log2(level_for(smallest) / _DETAIL)), 0) if only_photos else 1
        reader = _Reader(job, classes, shrink, _marked_landmarks(objects))
        reader.read(objects, backgrounds)
        scenes, is_crop = reader.scenes, np.array(reader.is_crop)
        if is_crop.any() and not job.smallest:
            sizes = [math.sqrt(scenes[n].objects.sides.prod()) for n in np.flatnonzero(is_crop)]
            smallest = min(smallest, _SMALLEST_CROPPED * shrink, float(np.median(sizes)) * shrink)

        groups = find_groups(reader.thumbnails, [scene.file for scene in scenes])
        scenes = [replace(each, file=each.file or f"image {n}") for n, each in enumerate(scenes)]
        held = _held_out(scenes, groups.numbers, len(classes), job)

        def part(chosen: Array) -> Part:
            photos, crops = (np.flatnonzero(chosen & (is_crop == flag)) for flag in (False, True))
            return Part([scenes[n] for n in photos], [scenes[n] for n in crops])

        if not (_can_train(part(~held)) and len(part(held).objects if held.any() else ())):
            held[:] = False
        if not _can_train(training := part(~held)):
            raise Error(NO_NEGATIVES)
        # If only the objects or only the backgrounds had colour, that is all it would tell.
        kinds = reader.coloured[: len(objects)], reader.coloured[len(objects) :]
        shares = [np.mean(kind) for kind in kinds if kind]
        colour = bool(min(shares) >= max(_COLOURED_SHARE, max(shares) / 2))
        return cls(
            training,
            part(held),
            tuple(classes),
            level_for(smallest) / shrink,
            shrink,
            colour if job.settings.colour is None else job.settings.colour,
            groups.one_scene,
            reader.digest.hexdigest(),
        )

    @cached_property
    def class_weights(self) -> Array:
        """Rare classes are shown more often than their share, though less than common ones."""
        counts = np.bincount(self.training.objects.class_ids, minlength=len(self.classes))
        weights = counts.clip(1) ** -0.5
        return np.asarray(weights * counts.sum() / (weights @ counts))

    @cached_property
    def aspect(self) -> float:
        """The width over the height of a typical object."""
        sides = self.training.objects.sides
        return float(np.median(sides[:, 0] / sides[:, 1]))

    @property
    def holds_out(self) -> bool:
        return bool(self.held_out.photos or self.held_out.crops)

    @property
    def landmarks(self) -> int:
        return int(self.training.objects.landmarks.shape[1])


class _Reader:
    def __init__(self, job: Job, classes: list[str], shrink: int, marked: Array) -> None:
        self._job, self._shrink, self._marked = job, shrink, marked
        self._numbers = {name: number for number, name in enumerate(classes)}
        self.scenes, self.thumbnails = list[Scene](), list[Pixels]()
        self.is_crop, self.coloured = list[bool](), list[bool]()
        self.digest = hashlib.sha256()

    def read(self, objects: Sequence[Sample], backgrounds: Sequence[Sample]) -> None:
        room, has_backgrounds = _MOST_KEPT_BYTES, bool(backgrounds)
        samples = [*objects, *backgrounds]
        for index, sample, image in decoded_pictures(
            samples, self._job, lambda s: pixels(s.source)
        ):
            is_crop = index < len(objects) and _is_crop(sample, image, has_backgrounds)
            if index >= len(objects):
                sample = replace(sample, boxes=np.empty((0, 4)))
            scene = self._crop(sample, image) if is_crop else self._photo(sample, opaque(image))
            scene = replace(scene, complete=scene.complete or index >= len(objects))
            kept = pixels(scene.source)
            for part in (kept.shape, kept[::7], scene.ignored, *vars(scene.objects).values()):
                self.digest.update(np.ascontiguousarray(part).data)
            self.thumbnails.append(thumbnail(opaque(kept)))
            self.coloured.append(_has_colour(kept))
            self.is_crop.append(is_crop)
            room -= kept.nbytes
            if room < 0 and isinstance(sample.source, Path) and not is_crop:
                scene = replace(scene, source=sample.source.absolute(), shrink=self._shrink)
            self.scenes.append(replace(scene, file=getattr(sample.source, "name", "")))

    def _photo(self, sample: Sample, image: Pixels) -> Scene:
        kept = np.ascontiguousarray(reduced(image, self._shrink))
        objects, ignored = self._objects(sample, image, self._shrink), sample.ignored / self._shrink
        size = kept.shape[1], kept.shape[0]
        return Scene(kept, size, objects, ignored, self._job.settings.fully_labelled)

    def _crop(self, sample: Sample, image: Pixels) -> Scene:
        image = trimmed(image) if sample.boxes is None else image
        times = max(int(math.sqrt(math.prod(image.shape[:2])) / _CROP_DETAIL), 1)
        kept = reduced(image, times)
        return Scene(kept, (kept.shape[1], kept.shape[0]), self._objects(sample, image, times))

    def _objects(self, sample: Sample, image: Pixels, shrink: int) -> Objects:
        boxes = sample.objects(image)
        ids = np.array([self._numbers[name] for name in sample.labels[: len(boxes)]], int)
        landmarks, given = np.full((len(boxes), len(self._marked), 2), np.nan), sample.points()
        landmarks[: len(given), : given.shape[1]] = given
        return Objects.upright(boxes / shrink, ids, landmarks[:, self._marked] / shrink)


def _named(objects: Sequence[Sample], name: str) -> list[Sample]:
    """Objects without a class are of the others' class if they have only one, or else get this."""
    known = list(filter(None, classes_of(objects)))
    return [sample.named(known[0] if len(known) == 1 else name) for sample in objects]


def _smallest_annotated(objects: Sequence[Sample], classes: list[str]) -> float:
    photos = [sample for sample in objects if sample.boxes is not None and len(sample.boxes)]
    if not photos:
        return _SMALLEST_CROPPED
    numbers = {name: number for number, name in enumerate(classes)}
    ids = np.array([numbers[name] for sample in photos for name in sample.labels])
    sides = np.concatenate([sample.objects()[:, 2:] for sample in photos])
    return smallest_size(np.sqrt(sides.prod(1)), ids)


def _marked_landmarks(objects: Sequence[Sample]) -> Array:
    """Which of the data set's landmarks some object has. The others are another class's."""
    marked = np.zeros(max(sample.points().shape[1] for sample in objects), bool)
    for points in (sample.points() for sample in objects):
        marked[: points.shape[1]] |= np.isfinite(points).any((0, 2))
    require(marked.sum() <= MAX_LANDMARKS, f"an object may have at most {MAX_LANDMARKS} landmarks")
    return marked


def _is_crop(sample: Sample, image: Pixels, has_backgrounds: bool) -> bool:
    if sample.boxes is None:
        return True
    is_thumbnail = len(sample.boxes) == 1 and max(image.shape[:2]) <= _LARGEST_THUMBNAIL
    return bool(
        has_backgrounds and is_thumbnail and (2 * sample.boxes[:, 2:] > image.shape[1::-1]).all()
    )


def _has_colour(image: Pixels) -> bool:
    some = image[:: len(image) // 32 + 1, :: len(image) // 32 + 1].astype(np.int16)
    return image.ndim == 3 and bool(np.ptp(some[..., :3], axis=2).mean() >= _FAINTEST_COLOUR)


def _held_out(scenes: Sequence[Scene], groups: Array, classes: int, job: Job) -> Array:
    ids = [np.unique(scene.objects.class_ids) for scene in scenes]
    most = max(_MOST_HELD_OUT * sum(map(len, ids)) / len(ids) / classes, _FEWEST_HELD_OUT)
    return hold_out(groups, ids, job.settings.held_out, job.settings.seed, most)


def _can_train(part: Part) -> bool:
    gives_negatives = any(scene.complete for scene in part.photos)
    return bool(gives_negatives and len(part.objects) and (part.backgrounds or not part.crops))
