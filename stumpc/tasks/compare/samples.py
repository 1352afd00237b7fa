"""The samples of a comparison: their two halves, the windows drawn from photos, and labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpc.compiler.pipeline import compile
from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.model import Ensemble, Model, PixelPatch, reference, rules
from stumpc.optimiser.evidence import shuffled_ranks
from stumpc.optimiser.inputs import Photos, gather, pixels
from stumpc.optimiser.shorten import without_shortening
from stumpc.optimiser.traffic import Array, generator

_DRAWN = 20_000  # windows or pixels
_DRAWN_FROM = 50  # photos


def halves(samples: Array | Photos, labels: Any, groups: Any) -> tuple[Any, Any, Any, Any]:
    """The samples to shorten on, those to test on, the test's labels and the others' groups."""
    ranks = shuffled_ranks(groups, len(samples), generator(1))
    distinct = np.unique(ranks)
    if len(distinct) < 2:
        raise Error("a comparison needs two or more samples, images or groups, or a separate test")
    seen = ranks < distinct[len(distinct) // 2]
    if not isinstance(samples, np.ndarray):
        first, second = ([samples[index] for index in np.flatnonzero(h)] for h in (seen, ~seen))
        return first, second, labels, groups
    labels = None if labels is None else _one_each(labels, len(samples))[~seen]
    kept_groups = None if groups is None else np.asarray(groups)[seen]
    return samples[seen], samples[~seen], labels, kept_groups


def drawn(model: Model, samples: Array | Photos) -> Array:
    """Rows or patches as they are; of photos, an even draw of their windows or pixels."""
    if isinstance(samples, np.ndarray):
        return samples
    rng, photos = np.random.default_rng(0), samples[:: -(-len(samples) // _DRAWN_FROM)]
    if isinstance(model.input, PixelPatch):
        return np.concatenate(list(pixels(model.input, photos, _DRAWN, rng)))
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
