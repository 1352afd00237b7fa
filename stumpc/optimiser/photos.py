"""Whole photos as samples: the windows that a scan of them meets, and the objects that it finds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stumpc.compiler.pipeline import interpret
from stumpc.data.groups import thumbnail
from stumpc.data.overlap import overlaps
from stumpc.errors import Error
from stumpc.formats.images import ImageLike, grey
from stumpc.model import Model
from stumpc.optimiser import repeats
from stumpc.optimiser.certificate import clustered_errors
from stumpc.optimiser.traffic import Array, thin
from stumpc.progress import Report
from stumpc.runtime.scan import Hits, boxes_of

_LOOKS = 8  # windows that are tried for each one that is kept
SAME_OBJECT = 0.5  # intersection over union


class Find(NamedTuple):
    """The hits in one photo, the objects that they group into, and its number of windows.

    Near copies of the photo are in its `group`. An object that they repeat is `counted` in one.
    """

    photo: ImageLike
    hits: Hits
    objects: Array
    windows: int
    group: int
    counted: Array


def counted_by_group(finds: list[Find]) -> Array:
    groups = [find.group for find in finds]
    return np.bincount(groups, [len(find.counted) for find in finds]).astype(int)


def errors_of(finds: list[Find], lost: ArrayLike) -> int:
    """What a trial counts for so many objects lost in each photo."""
    return clustered_errors(np.bincount([f.group for f in finds], lost), counted_by_group(finds))


class ScannedPhotos:
    """Photos are read when they are needed, and never held."""

    def __init__(self, model: Model, photos: list[ImageLike], report: Report) -> None:
        self._detector, self._report = interpret(model), report
        scans, thumbnails, looks = [], [], []
        for index, photo in enumerate(photos):
            report("Scanning photos", index, len(photos))
            scan = self._detector.scan(image := grey(photo))
            scans.append((photo, scan.hits, objects := self._objects(scan.hits), scan.windows))
            thumbnails.append(thumbnail(image))
            looks.append(repeats.looks(image, objects))
        groups = repeats.photo_groups(photos, thumbnails)
        counted = repeats.counted_objects(groups, looks)
        self.finds = [
            Find(*found, group, found[2][own])
            for found, group, own in zip(scans, groups.numbers.tolist(), counted, strict=True)
        ]
        if not any(find.windows for find in self.finds):
            raise Error("every image is smaller than the model's window")

    def rejected_windows(self, count: int) -> tuple[Array, Array]:
        """About `count` patches, and how many windows each stands for.

        The longer a window's path, the likelier it is kept, so that late stages get samples too.
        """
        rng, patches, weights = np.random.default_rng(0), [], []
        sizes = np.array([find.windows for find in self.finds])
        shares = rng.multinomial(count, sizes / sizes.sum())
        for index in np.flatnonzero(shares).tolist():
            self._report("Drawing windows", index, len(self.finds))
            scan, each = self._detector.scan(self.finds[index].photo), int(shares[index])
            drawn = scan.patches(scan.sample(_LOOKS * each, rng))
            weight = np.full(len(drawn), each / count * sizes.sum() / len(drawn))
            kept, weight = thin(weight, each, self._detector.path_lengths(drawn) + 1e-9, index)
            rejected = self._detector.decision_function(drawn[kept]) < 0
            patches.append(drawn[kept[rejected]])
            weights.append(weight[rejected])
        return np.concatenate(patches), np.concatenate(weights)

    def hit_windows(self, finds: list[Find], count: int | None = None) -> tuple[Array, Array]:
        """The patches of all these hits in order, or of about `count`, and their weights."""
        ends = np.cumsum([len(find.hits) for find in finds])
        kept, weight = thin(np.ones(ends[-1]), count or ends[-1])
        shares = np.split(kept, np.searchsorted(kept, ends[:-1]))
        patches = [
            self._detector.scan(find.photo).patches(find.hits[share - end])
            for find, share, end in zip(finds, shares, ends, strict=True)
        ]
        return np.concatenate(patches), weight

    def objects_lost(self, finds: list[Find], rejected: Array) -> int:
        """A trial's errors if these of the hits, in the order of `hit_windows`, are rejected."""
        ends = np.cumsum([len(find.hits) for find in finds])
        lost = [
            self.missing(find, find.hits[~gone]) if gone.any() else 0
            for find, gone in zip(finds, np.split(rejected, ends[:-1]), strict=True)
        ]
        return errors_of(finds, lost)

    def missing(self, find: Find, hits: Hits) -> int:
        """How many of a photo's counted objects these of its hits no longer make."""
        return int((~(overlaps(find.counted, self._objects(hits)) >= SAME_OBJECT).any(1)).sum())

    def _objects(self, hits: Hits) -> Array:
        """Even with no neighbours asked for, an object is a group: its hits are not independent."""
        neighbors = max(self._detector.policy.min_neighbors, 1)
        return boxes_of(self._detector.group(hits, neighbors))
