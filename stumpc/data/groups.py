"""Finds the copies of one photo and the frames of one clip, and holds them out together."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage, sparse

from stumpc.data.annotations import in_natural_order
from stumpc.data.nearest import closest_earlier, earlier_products
from stumpc.formats.images import Pixels

Array = NDArray[Any]

_SIDE = 32  # of a thumbnail
_FREQUENCIES = 12  # along each side, that describe it
# Correlations of thumbnails. In public sets, unrelated photos stay under both.
_ALIKE, _ALIKE_IN_A_ROW = 0.75, 0.5
_LARGEST_SHARE = 2 / 3  # a larger group leaves too little to train or to judge on
_STRETCHES = 10  # that such a group is cut into
_NOISE = 6  # grey levels that saving a photo again may change its thumbnail by
_MOST_COPIES = 50  # more files of one name are different photos
_ROBOFLOW_COPY = re.compile(r"([^/]*)\.rf\.\w+\.\w+$")
_FRAME = re.compile(r"(?i)(.*(?:[._](?:mp4|mov|avi|mkv|webm)|frame))[-_ ]?\d+[^/]*$")


class Groups(NamedTuple):
    """A number for each image. With `one_scene`, most show one scene, cut into stretches."""

    numbers: Array
    one_scene: bool


def thumbnail(image: Pixels) -> Pixels:
    """All that `find_groups` needs of an image, in grey or colour and of any size."""
    step = max(min(image.shape[:2]) // (4 * _SIDE), 1)
    grey = Image.fromarray(image[step // 2 :: step, step // 2 :: step]).convert("L")
    return np.asarray(grey.resize((_SIDE, _SIDE), Image.Resampling.BOX))


def find_groups(images: Iterable[Pixels], paths: Sequence[object] = ()) -> Groups:
    """Group images, or their thumbnails, by their looks and by the paths of their files.

    Frames are in the order of their paths, or else as given. An array's path is "".
    """
    thumbnails = np.array([thumbnail(image) for image in images], np.float32)
    names = [str(path).replace("\\", "/") for path in paths] or [""] * len(thumbnails)
    order = sorted(range(len(names)), key=lambda index: in_natural_order(names[index]))
    thumbnails, names = thumbnails[order], [names[index] for index in order]

    detail = _detail(thumbnails)
    copies = _first_namesakes(names, _ROBOFLOW_COPY, _MOST_COPIES)
    clips = _first_namesakes(names, _FRAME, len(names))
    links = [copies, _previous_frames(detail), *_lookalikes(detail)]
    numbers = _components([clips, *links])
    if (crowded := _in_oversized_group(numbers)).any():  # such names may span many clips
        numbers[crowded] = len(names) + _components(links)[crowded]
    if (crowded := _in_oversized_group(numbers)).any():
        numbers[crowded] = 2 * len(names) + _stretches(thumbnails[crowded], copies[crowded])
    return Groups(
        np.unique(numbers, return_inverse=True)[1][np.argsort(order)], bool(crowded.any())
    )


def hold_out(
    groups: Array, class_ids: Sequence[Array], share: float, seed: int, most: float = math.inf
) -> NDArray[np.bool_]:
    """Which images to hold out: whole groups, with about this share of each class's images.

    `class_ids` are those of each image's objects, and `most` bounds the images wanted of a class.
    Rare classes choose first. Each keeps half of its images for training, so one that lies in a
    single group is not held out.
    """
    kinds = 1 + max((int(ids.max()) for ids in class_ids if len(ids)), default=0)
    counts = np.zeros((groups.max() + 1, kinds + 1), int)  # the last is images without objects
    for group, ids in zip(groups, class_ids, strict=True):
        counts[group, ids if len(ids) else kinds] += 1
    totals, held = counts.sum(0), np.zeros(kinds + 1, int)
    chosen = np.zeros(len(counts), bool)
    order = np.random.default_rng(seed).permutation(len(counts))
    for kind in (*np.argsort(totals[:kinds], kind="stable"), kinds):
        wanted = min(math.ceil(share * totals[kind]), most)
        guarded = slice(None if kind == kinds else kinds)
        free = order[(counts[order, kind] > 0) & ~chosen[order]]
        # Groups that are too large come last, the smallest first, for a class that has no other.
        for group in free[np.argsort(counts[free, kind].clip(1.5 * wanted), kind="stable")]:
            after = held + counts[group]
            is_wanted = held[kind] < wanted and (after[kind] <= 1.5 * wanted or not held[kind])
            if is_wanted and (2 * after <= totals)[guarded].all():
                chosen[group], held = True, after
    return np.asarray(chosen[groups])


def _first_namesakes(names: Sequence[str], pattern: re.Pattern[str], most: int) -> Array:
    """For each name, the first in which the pattern finds the same."""
    namesakes = defaultdict(list)
    for index, name in enumerate(names):
        if found := pattern.search(name):
            namesakes[found[1]].append(index)
    firsts = np.arange(len(names))
    for indexes in namesakes.values():
        if len(indexes) <= most:
            firsts[indexes] = indexes[0]
    return firsts


def _detail(thumbnails: Array) -> Array:
    """Local contrast, whatever the lighting. It fades at the rim, where copies get borders."""
    detail = thumbnails - ndimage.gaussian_filter(thumbnails, 2.5, axes=(1, 2))
    detail /= np.sqrt(ndimage.gaussian_filter(detail**2, 3, axes=(1, 2)) + 4)
    fade = np.sqrt(np.sin(np.pi * (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE))
    return _of_unit_length(detail * fade * fade[:, None])


def _of_unit_length(images: Array) -> Array:
    return np.asarray(images / (np.linalg.norm(images, axis=(1, 2), keepdims=True) + 1e-2))


def _previous_frames(detail: Array) -> Array:
    """For each image the one before it, if they are alike after some shift, or else itself."""
    spectra = fft.rfft2(detail, (_SIDE * 3 // 2,) * 2)
    likeness = fft.irfft2(spectra[1:] * spectra[:-1].conj()).max((1, 2), initial=0)
    follows: Array = np.append(False, likeness > _ALIKE_IN_A_ROW)
    return np.arange(len(detail)) - follows


def _lookalikes(detail: Array) -> list[Array]:
    """For each mirror and quarter turn, each image's closest earlier lookalike, or else itself."""
    spectra = _of_unit_length(fft.dctn(detail, axes=(1, 2))[:, :_FREQUENCIES, :_FREQUENCIES])
    count, mirror = len(spectra), np.resize(np.array([1, -1], np.float32), _FREQUENCIES)
    return [
        closest_earlier(spectra.reshape(count, -1), (turned * signs).reshape(count, -1), _ALIKE)
        for turned in (spectra, spectra.transpose(0, 2, 1))
        for signs in (1, mirror, mirror[:, None], mirror * mirror[:, None])
    ]


def _components(links: Sequence[Array]) -> Array:
    """Each of the links ties every image to one other."""
    ends, count = np.concatenate(links), len(links[0])
    starts = np.resize(np.arange(count), len(ends))
    graph = sparse.coo_array((np.ones(len(ends)), (starts, ends)), (count, count))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1], int)


def _in_oversized_group(numbers: Array) -> NDArray[np.bool_]:
    return np.asarray(np.bincount(numbers)[numbers] > _LARGEST_SHARE * len(numbers))


def _stretches(thumbnails: Array, copies: Array) -> Array:
    """Cut one scene into runs of frames. A copy goes with the first image that it repeats.

    Here, a copy also differs from the scene's usual look in the same way as its original.
    """
    rows = (thumbnails - thumbnails.mean(0)).reshape(len(thumbnails), -1)
    rows[abs(rows).max(1) <= _NOISE] = 0
    energies, firsts = (rows**2).sum(1), np.arange(len(rows))
    for own, earlier, products in earlier_products(rows, rows):
        both = energies[own, None] + energies[earlier]
        is_copy = both - 2 * products <= 0.02 * both + 1
        firsts[own] = np.where(is_copy, earlier, firsts[own, None]).min(1).clip(max=firsts[own])
    _, first_copies, places = np.unique(copies, return_index=True, return_inverse=True)
    return np.asarray(firsts[first_copies[places]] * _STRETCHES // len(rows))
