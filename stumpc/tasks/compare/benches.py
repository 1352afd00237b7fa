"""The test of a comparison: rows or patches to classify, or whole photos to scan."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.errors import Error
from stumpc.formats.images import grey
from stumpc.formats.parsing import brief
from stumpc.model import Model, PixelPatch, Softmax, reference
from stumpc.optimiser.evidence import shuffled_ranks
from stumpc.optimiser.inputs import Photos, gather, pixels, room
from stumpc.optimiser.traffic import Array, generator
from stumpc.runtime.detector import Detector

# Lost and extra decisions, and then false positives and negatives if there are labels.
Errors = tuple[int, int, int | None, int | None]
_TIMED_SAMPLES = 20_000
_TIMED_WINDOWS = 500_000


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
    return (
        samples[seen],
        samples[~seen],
        labels,
        None if groups is None else np.asarray(groups)[seen],
    )


class SampleBench:
    unit = "sample"

    def __init__(self, model: Model, samples: Array, labels: Any) -> None:
        self.samples = samples
        self._original = outcome(model, samples).accepted
        self._truth = None if labels is None else _truth(model, _one_each(labels, len(samples)))
        self.counts = int(self._original.sum()), int((~self._original).sum())
        self._timed = samples[:: 1 + len(samples) // _TIMED_SAMPLES].copy()

    def errors(self, detector: Detector) -> Errors:
        accepted = detector.outcome(self.samples).accepted
        changes = int((accepted < self._original).sum()), int((accepted > self._original).sum())
        if self._truth is None:
            return *changes, None, None
        return *changes, int((accepted > self._truth).sum()), int((accepted < self._truth).sum())

    def work(self, detector: Detector) -> int:
        """Do what is to be timed, and say how many samples that was."""
        return len(detector.predict(self._timed, threads=1))


class PhotoBench:
    """Changes are counted over every window, and paths over a random share of them."""

    unit = "window"

    def __init__(self, model: Model, photos: Photos) -> None:
        original, self._photos = interpret(model), photos
        self.samples = _windows(original, photos)
        self._original = self._hits(original)
        sizes = np.array([original.scan(photo).windows for photo in photos])
        self.counts = len(self._original), int(sizes.sum()) - len(self._original)
        count = 1 + int(np.searchsorted(sizes.cumsum(), _TIMED_WINDOWS))
        self._timed, self._timed_windows = list(map(grey, photos[:count])), int(sizes[:count].sum())

    def errors(self, detector: Detector) -> Errors:
        hits = self._hits(detector)
        kept = len(np.intersect1d(hits, self._original, assume_unique=True))
        return len(self._original) - kept, len(hits) - kept, None, None

    def work(self, detector: Detector) -> int:
        for photo in self._timed:
            detector.detect(photo, threads=1)
        return self._timed_windows

    def _hits(self, detector: Detector) -> Array:
        """A key for each accepted window."""
        places = np.concatenate([
            np.column_stack([np.full(len(hits), index), hits["level"], hits["row"], hits["column"]])
            for index, photo in enumerate(self._photos)
            for hits in [detector.scan(photo).hits]
        ]).astype(np.int32)  # fmt: skip
        return places.view("V16").ravel()


Bench = SampleBench | PhotoBench


def bench_for(model: Model, samples: Array | Photos, labels: Any) -> Bench:
    if isinstance(samples, np.ndarray):
        return SampleBench(model, samples, labels)
    if labels is not None:
        raise Error("labels are for rows and patches; use `evaluate` for images with boxes")
    if _is_segmenter(model):
        return SampleBench(model, drawn(model, samples), None)
    return PhotoBench(model, samples)


def drawn(model: Model, samples: Array | Photos) -> Array:
    """Rows or patches as they are; of photos, an even draw of their windows or pixels."""
    if isinstance(samples, np.ndarray):
        return samples
    if isinstance(model.input, PixelPatch):
        rng = np.random.default_rng(0)
        return np.concatenate(list(pixels(model.input, samples, room(model.input), rng)))
    return _windows(interpret(model), samples)


def mean_paths(models: Sequence[Model], samples: Any) -> list[float]:
    """On the same rows, patches or windows, for models that take the same input."""
    found = gather(models[0].input, samples)
    if isinstance(found, np.ndarray) or _is_segmenter(models[0]):  # these need no C compiler
        found = drawn(models[0], found)
        if isinstance(models[0].head, Softmax):
            return [float(reference.classify(model, found[:2000])[1].mean()) for model in models]
        return [float(reference.evaluate(model, found).path.mean()) for model in models]
    detectors = list(map(interpret, models))
    windows = _windows(detectors[0], found)
    return [float(detector.path_lengths(windows).mean()) for detector in detectors]


def outcome(model: Model, samples: Array) -> reference.Outcome:
    """Without a build. The interpreter is the quicker way, but it cannot run a segmenter."""
    if _is_segmenter(model):
        return reference.evaluate(model, samples)
    return interpret(model).outcome(samples)


def _windows(detector: Detector, photos: Photos) -> Array:
    rng, count = np.random.default_rng(0), room(detector.input)
    if not (total := sum(detector.scan(photo).windows for photo in photos)):
        raise Error("every image is smaller than the model's window")
    return np.concatenate([
        scan.patches(scan.sample(round(count / total * scan.windows), rng))
        for scan in map(detector.scan, photos)
    ])  # fmt: skip


def _is_segmenter(model: Model) -> bool:
    return isinstance(model.input, PixelPatch)


def _one_each(labels: Any, count: int) -> Array:
    if np.shape(labels) != (count,):
        raise Error(
            f"labels must have shape ({count},), one for each sample, not {np.shape(labels)}"
        )
    return np.asarray(labels)


def _truth(model: Model, labels: Array) -> Array:
    """Labels are the model's own, in any letter case, or else 0 and 1."""
    names, places = np.unique(labels.astype(str), return_inverse=True)
    no, yes = map(_key, model.head.labels)
    keys = list(map(_key, names.tolist()))
    for classes in ({no: False, yes: True}, {_key(0): False, _key(1): True}):
        if set(keys) <= set(classes):
            return np.asarray(np.array([classes[key] for key in keys])[places])
    odd = next(name for name in names.tolist() if _key(name) not in (no, yes))
    raise Error(
        f"the label {brief(repr(odd))} is not one of the model's: {brief(model.head.labels)}"
    )


def _key(label: object) -> object:
    text = str(label).strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text).replace(",", "."))
    except ValueError:
        return text
