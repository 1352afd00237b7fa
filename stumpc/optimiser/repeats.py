"""Which rows, patches, photos and objects repeat others. In a trial, repeats count once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from stumpc.data.groups import Groups, find_groups
from stumpc.data.nearest import closest_earlier
from stumpc.errors import Error
from stumpc.formats.images import ImageLike, Pixels, pixels
from stumpc.optimiser.traffic import Array, generator

_STEPS = 1024  # across the middle half of a column's values; rows that round alike are copies
_ROWS_FOR_SPREAD = 2000
_BLOCK = 1024  # rows at a time
_SIDE = 16  # of an object's look
_ALIKE = 0.85  # the correlation of two looks of one object


def copies(samples: Array) -> Array:
    """For each row or patch, the place of the first that equals it, but for rounding."""
    steps = _steps(samples) if samples.dtype.kind == "f" else None
    firsts: dict[int, int] = {}
    found: list[int] = []
    for start in range(0, len(samples), _BLOCK):
        block = samples[start : start + _BLOCK]
        if steps is not None:
            with np.errstate(over="ignore"):
                block = np.nan_to_num(np.rint(block / steps), nan=0.5) + 0.0  # one NaN, one zero
        for place, sample in enumerate(block, start):
            found.append(firsts.setdefault(hash(sample.tobytes()), place))
    return np.array(found, np.intp)


def groups_of(samples: Array, named: Any = None) -> Array:
    """A number from 0 for each row or patch. Copies share one, as do those `named` alike.

    Copies with several names all take the first. To join those groups instead would let one
    common row make a single group of them all.
    """
    groups = firsts = copies(samples)
    if named is not None:
        if np.shape(named) != firsts.shape:
            raise Error(
                f"groups must have shape {firsts.shape}, one for each sample, not {np.shape(named)}"
            )
        names = np.unique(np.asarray(named).astype(str), return_inverse=True)[1]
        lowest = names.copy()
        np.minimum.at(lowest, firsts, names)
        groups = lowest[firsts]
    return np.unique(groups, return_inverse=True)[1]


def photo_groups(photos: Sequence[ImageLike], thumbnails: Sequence[Pixels] = ()) -> Groups:
    """Copies of one photo share a group, and so do the frames of one clip."""
    paths = ["" if isinstance(photo, np.ndarray | Image.Image) else photo for photo in photos]
    return find_groups(thumbnails or map(pixels, photos), paths)


def looks(image: Pixels, boxes: Array) -> Array:
    """Each box with its surroundings, as a small grey square of mean 0 and length 1."""
    picture = Image.fromarray(image).convert("L")
    found = np.empty((len(boxes), _SIDE, _SIDE), np.float32)
    for look, box in zip(found, boxes, strict=True):
        start = np.maximum(box[:2] - box[2:] / 2, 0)
        end = np.minimum(box[:2] + box[2:] * 1.5, picture.size)
        small = picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, (*start, *end))
        look[:] = np.asarray(small)
    found -= found.mean((1, 2), keepdims=True)
    return np.asarray(found / (np.linalg.norm(found, axis=(1, 2), keepdims=True) + 1e-6))


def counted_objects(groups: Groups, seen: Sequence[Array]) -> list[Array]:
    """Which of each photo's objects count, given their `looks`: one sight of each.

    A fixed camera's frames are one group, but the different things that pass it all count.
    """
    counts, every = list(map(len, seen)), np.concatenate(seen)
    scenes = np.repeat(0 * groups.numbers if groups.one_scene else groups.numbers, counts)
    objects = np.empty(len(every), np.intp)
    for scene in np.unique(scenes):
        places = np.flatnonzero(scenes == scene)
        objects[places] = places[_first_sights(every[places])]
    is_counted = np.zeros(len(every), bool)
    is_counted[one_of_each(objects, generator())] = True
    return np.split(is_counted, np.cumsum(counts)[:-1])


def shuffled_ranks(groups: Array, rng: np.random.Generator) -> Array:
    """A random number below 1 for each sample, which the samples of a group share."""
    return np.asarray(rng.random(groups.max(initial=-1) + 1)[groups])


def one_of_each(groups: Array, rng: np.random.Generator) -> Array:
    """The place of a random sample of each group."""
    order = rng.permutation(len(groups))
    return order[np.unique(groups[order], return_index=True)[1]]


def _steps(rows: Array) -> Array:
    """Of distinct values, so that neither a common value nor an outlier sets them."""
    steps = np.ones(rows.shape[1])
    for index, column in enumerate(rows[:: len(rows) // _ROWS_FOR_SPREAD + 1].T):
        values = np.unique(column[np.isfinite(column)]).astype(np.float64)
        if len(values) > 1:
            steps[index] = values[3 * len(values) // 4] - values[(len(values) - 1) // 4]
    return np.maximum(steps / _STEPS, 1e-300)


def _first_sights(seen: Array) -> Array:
    """Each look follows an earlier one that is alike, mirrored or not, to the first."""
    flat, mirrored = (each.reshape(len(seen), -1) for each in (seen, seen[:, :, ::-1]))
    firsts = np.minimum(*(closest_earlier(flat, each, _ALIKE) for each in (flat, mirrored)))
    while (firsts[firsts] != firsts).any():
        firsts = firsts[firsts]
    return np.asarray(firsts)
