"""What happens to a model that a reader accepts. Each step yields its name once it has passed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

import stumpc
from benchmarks.fuzz.seeds import HAAR_WINDOW, LBP_WINDOW, VOTING_WINDOW
from stumpc.compiler.changes import integer_answers, integer_changes
from stumpc.compiler.pipeline import EXPORT_SHAPES, generate, interpret
from stumpc.formats.native import dumps, loads
from stumpc.model import (
    CellWindow,
    Columns,
    Model,
    NoisyOr,
    PixelPatch,
    Rule,
    SuperTree,
    Threshold,
    Window,
    reference,
)
from stumpc.model.heads import linked
from stumpc.model.rules import walk
from tests.cell_models import picture
from tests.random_ensembles import random_rows
from tests.random_models import random_image, random_samples
from tests.reference_scan import reference_hits

_INTERPRETED = (HAAR_WINDOW, LBP_WINDOW, VOTING_WINDOW)
_PLAIN_SHAPES = ("portable", "small", "branches")
_MOST_SAMPLES, _MOST_VALUES = 70, 100_000


@dataclass(frozen=True)
class Effort:
    """The share of accepted inputs that take each dearer step, and the compilers' commands."""

    plain_compiler: str
    vector_compiler: str
    plain: float = 0
    integer: float = 0
    vector: float = 0
    interpreted: float = 0
    shortened: float = 0
    trained: float = 0

    def use_vectors(self) -> None:
        os.environ.update(CC=self.vector_compiler, STUMPC_ISA="")


def exercise(model: Model, rng: Random, effort: Effort) -> Iterator[str]:
    shape = _emit(model, rng.choice(EXPORT_SHAPES))
    yield "emitted"
    _write_and_read(model)
    yield "rewritten"
    draws = np.random.default_rng(rng.getrandbits(32))
    os.environ.update(CC=effort.plain_compiler, STUMPC_ISA="baseline")
    if rng.random() < effort.plain:
        _compare(stumpc.compile(model, shape=rng.choice(_PLAIN_SHAPES)), model, draws)
        yield "plain C"
    if shape == "integer" and rng.random() < effort.integer:
        _run_integers(model, draws)
        yield "integer C"
    effort.use_vectors()
    if rng.random() < effort.vector:
        _compare(stumpc.compile(model), model, draws)
        yield "vector C"
    is_interpreted = model.input in _INTERPRETED or isinstance(model.input, CellWindow)
    if is_interpreted and rng.random() < effort.interpreted:
        _compare(interpret(model), model, draws)
        yield "interpreted"
    if rng.random() < effort.shortened and _shorten(model, draws):
        yield "shortened"


def _emit(model: Model, shape: str) -> str:
    """Only the integer shape may refuse a valid model."""
    if shape == "integer":
        with suppress(stumpc.Error):
            generate(model, shape=shape)
            return shape
        shape = "small"
    generate(model, shape=shape)
    return shape


def _write_and_read(model: Model) -> None:
    text = dumps(model)
    assert dumps(loads(text)) == text, "the native format changed the model"
    if isinstance(model.input, Window):
        try:
            stumpc.write(model, "written.xml")
        except stumpc.Error:
            return
        stumpc.read(Path("written.xml"))


def _samples(model: Model, rng: np.random.Generator) -> np.ndarray:
    source = model.input
    if isinstance(source, CellWindow):
        return rng.integers(0, 128, (8, *source.shape), np.uint8)
    values = source.count if isinstance(source, Columns) else source.width * source.height
    count = min(1 + _MOST_VALUES // values, _MOST_SAMPLES)
    if isinstance(model.head, Threshold):
        return random_samples(rng, model, count)
    return random_rows(model, rng, count)


def _image(window: Window, rng: np.random.Generator) -> np.ndarray:
    room = (7, 37) if window.width * window.height < 10_000 else (1, 3)
    return random_image(rng, window.height + room[0], window.width + room[1])


def _compare(detector: stumpc.Detector, model: Model, rng: np.random.Generator) -> None:
    samples = _samples(model, rng)
    if not isinstance(model.head, Threshold):
        _compare_ensemble(detector, model, samples)
        return
    built, expected = detector.outcome(samples), reference.evaluate(model, samples)
    labels, chances = detector.predict(samples), detector.predict_proba(samples)
    assert len(labels) == len(samples) and np.allclose(chances.sum(1), 1), "chances"
    if definite := _has_one_answer(model, samples):
        assert np.array_equal(built.accepted, expected.accepted), "decisions differ"
        assert np.allclose(built.score, expected.score, rtol=1e-12, atol=1e-12), "scores differ"
        assert np.array_equal(built.path, expected.path), "path lengths differ"
    if isinstance(window := model.input, PixelPatch):
        detector.segment(_image(window, rng))
    elif isinstance(window, CellWindow):
        image = picture(29, 37)
        found = detector.detect(image, 1.45, max_angle=rng.choice([0, 50, 180]))
        x, y, width, height = found.boxes.T
        inside = np.minimum.reduce([x, y, width - 1, height - 1, 37 - x - width, 29 - y - height])
        assert (inside >= 0).all(), "a box leaves the image"
    elif isinstance(window, Window):
        image = _image(window, rng)
        scan = detector.scan(image, 1.45)
        found = scan.hits[["level", "row", "column"]].tolist()
        assert len(scan.detections(model.policy.min_neighbors)) <= len(found), (
            "more groups than hits"
        )
        if definite and not any(isinstance(rule, SuperTree) for rule in walk(model.rule)):
            assert found == reference_hits(model, image, 1.45)[0], "hits differ"


def _compare_ensemble(detector: stumpc.Detector, model: Model, rows: np.ndarray) -> None:
    scores, path = reference.add_up(model, rows)
    results = detector.predict_proba(rows) if model.head.labels else detector.predict(rows)
    expected = linked(model.head, scores).ravel()
    assert np.allclose(results.ravel().clip(max=1e300), expected.clip(max=1e300)), "results differ"
    assert np.array_equal(detector.path_lengths(rows), path), "path lengths differ"
    if model.head.labels:
        labels = detector.classes_[scores.argmax(1)]
        assert repr(detector.predict(rows).tolist()) == repr(labels.tolist()), "labels differ"


def _has_one_answer(model: Model, samples: np.ndarray) -> bool:
    """Not where a changed super tree contradicts its original, since code may ask either. Nor where
    a noisy-OR ties with its threshold, since exp and log differ in their last bit."""

    def outcome(rule: Rule) -> reference.Outcome:
        return reference.evaluate(replace(model, rule=rule), samples)

    def is_open(rule: Rule) -> bool:
        if isinstance(rule, SuperTree):
            return bool((outcome(rule).accepted != outcome(rule.original).accepted).any())
        return isinstance(rule, NoisyOr) and bool((abs(outcome(rule).score) < 1e-12).any())

    return not any(map(is_open, walk(model.rule)))


def _run_integers(model: Model, rng: np.random.Generator) -> None:
    """Their decisions may differ, so this only shows that the exported C builds and runs."""
    if isinstance(model.input, Columns):
        integer_answers(model, _samples(model, rng))
    else:
        model = replace(
            model, policy=replace(model.policy, scale_factor=max(model.policy.scale_factor, 1.2))
        )
        integer_changes(
            model,
            [picture(29, 37) if isinstance(model.input, CellWindow) else _image(model.input, rng)],
        )


def _shorten(model: Model, rng: np.random.Generator) -> bool:
    samples, others = _samples(model, rng), _samples(model, rng)
    try:
        short = stumpc.shorten(model, samples, max_nodes=12)
    except stumpc.Error:
        return False
    if not isinstance(model.head, Threshold):
        before, after = (stumpc.compile(each).predict(others) for each in (model, short))
        assert repr(before.tolist()) == repr(after.tolist()), "shortening changed a label"
    elif _has_one_answer(model, others):
        before, after = (reference.evaluate(each, others).accepted for each in (model, short))
        assert np.array_equal(before, after), "shortening changed a decision"
    return True
