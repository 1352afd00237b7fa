"""The samples of a comparison: their two halves, the windows drawn from photos, and labels."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from stumpc.compiler.pipeline import compile
from stumpc.data.groups import Groups
from stumpc.errors import Error, require
from stumpc.formats.parsing import brief
from stumpc.model import Ensemble, Model, PixelPatch, reference, rules
from stumpc.optimiser.evidence import GROUPS_OF_PHOTOS
from stumpc.optimiser.inputs import Photos, gather, pixels
from stumpc.optimiser.repeats import copies, groups_of, photo_groups, shuffled_ranks
from stumpc.optimiser.shorten import without_shortening
from stumpc.optimiser.traffic import Array, generator

_DRAWN = 20_000  # windows or pixels
_DRAWN_FROM = 50  # photos


class Test(NamedTuple):
    """What a comparison is measured on. Copies share a group; repeats of samples are not new."""

    samples: Array | Photos
    labels: Any
    groups: Groups
    is_new: Array


def halves(samples: Array | Photos, labels: Any, named: Any) -> tuple[Any, Any, Test]:
    """The samples to shorten on, their `named` groups, and a test of the other groups."""
    groups = _groups(samples, named)
    ranks = shuffled_ranks(groups.numbers, generator(1))
    distinct = np.unique(ranks)
    if len(distinct) < 2:
        raise Error("a comparison needs two or more different samples, or a separate test")
    seen = ranks < distinct[len(distinct) // 2]
    first: Any
    second: Any
    if isinstance(samples, np.ndarray):
        first, second = samples[seen], samples[~seen]
        labels = None if labels is None else _one_each(labels, len(samples))[~seen]
    else:
        first, second = (list(compress(samples, half)) for half in (seen, ~seen))
    groups = groups._replace(numbers=groups.numbers[~seen])
    test = Test(second, labels, groups, np.ones(len(second), bool))
    return first, None if named is None else np.asarray(named)[seen], test


def held_apart(
    seen: Array | Photos, unseen: Array | Photos, labels: Any, named: Any, test_named: Any
) -> Test:
    """A test that the user gives may yet repeat the samples, or share groups with them."""
    groups, is_new = _groups(unseen, test_named), np.ones(len(unseen), bool)
    if isinstance(seen, np.ndarray) and isinstance(unseen, np.ndarray):
        is_new = copies(np.concatenate([seen, unseen]))[len(seen) :] >= len(seen)
    elif isinstance(seen, list) and isinstance(unseen, list):
        both = photo_groups(seen + unseen).numbers
        is_new = ~np.isin(both[len(seen) :], both[: len(seen)])
    if named is not None and test_named is not None:
        is_new &= ~np.isin(np.asarray(test_named).astype(str), np.asarray(named).astype(str))
    return Test(unseen, labels, groups, is_new)


def _groups(samples: Array | Photos, named: Any) -> Groups:
    if isinstance(samples, np.ndarray):
        return Groups(groups_of(samples, named), one_scene=False)
    require(named is None, GROUPS_OF_PHOTOS)
    return photo_groups(samples)


def drawn_pixels(window: PixelPatch, photos: Photos) -> tuple[Array, Array]:
    """An even draw of colour patches, and the place of each one's photo."""
    step = -(-len(photos) // _DRAWN_FROM)
    parts = list(pixels(window, photos[::step], _DRAWN, np.random.default_rng(0)))
    return np.concatenate(parts), np.arange(0, len(photos), step).repeat(list(map(len, parts)))


def drawn(model: Model, samples: Array | Photos) -> Array:
    """Rows or patches as they are; of photos, an even draw of their windows or pixels."""
    if isinstance(samples, np.ndarray):
        return samples
    if isinstance(model.input, PixelPatch):
        return drawn_pixels(model.input, samples)[0]
    rng, photos = np.random.default_rng(0), samples[:: -(-len(samples) // _DRAWN_FROM)]
    detector = compile(without_shortening(model))
    if not (total := sum(detector.scan(photo).windows for photo in photos)):
        raise Error("every image is smaller than the model's window")
    return np.concatenate([
        scan.patches(scan.sample(round(_DRAWN / total * scan.windows), rng))
        for scan in map(detector.scan, photos)
    ])  # fmt: skip


def paths(model: Model, samples: Array) -> Array:
    """The tests that each row or patch takes."""
    if isinstance(rules.unshortened(model.rule), Ensemble) or model.views:  # slow in NumPy
        return compile(model).path_lengths(samples)
    return reference.evaluate(model, samples).path


def mean_paths(models: Sequence[Model], samples: Any) -> list[float]:
    """On the same rows, patches or windows, for models that take the same input."""
    found = drawn(models[0], gather(models[0].input, samples))
    return [float(paths(model, found).mean()) for model in models]


def true_classes(model: Model, labels: Any, count: int) -> Array:
    """Each label's place among the model's. They may be in any letter case, or be those places."""
    names, places = np.unique(_one_each(labels, count).astype(str), return_inverse=True)
    own, keys = list(map(_key, model.head.labels)), list(map(_key, names.tolist()))
    for classes in (own, list(map(_key, range(len(own))))):
        if set(keys) <= set(classes):
            return np.asarray(np.array([classes.index(key) for key in keys])[places])
    odd = next(name for name in names.tolist() if _key(name) not in own)
    raise Error(
        f"the label {brief(repr(odd))} is not one of the model's: {brief(model.head.labels)}"
    )


def _one_each(labels: Any, count: int) -> Array:
    if np.shape(labels) != (count,):
        raise Error(
            f"labels must have shape ({count},), one for each sample, not {np.shape(labels)}"
        )
    return np.asarray(labels)


def _key(label: object) -> object:
    text = str(label).strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text).replace(",", "."))
    except ValueError:
        return text
