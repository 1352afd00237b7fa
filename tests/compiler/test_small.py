"""The small shape changes nothing, and the integer shape next to nothing."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler.changes import Tally, integer_changes, integer_row_changes
from stumpc.model import All, Any, Columns, Haar, Less, Model, Rect, Sum, Window
from stumpc.model.graphs import stump
from tests.compiler.exports import SANITIZE, face_model, frame, model_of, needs, numbers, run
from tests.compiler.test_properties import assert_classifies_as_reference, assert_scans_as_reference
from tests.compiler.test_sanitized import HERE
from tests.random_models import random_image, random_model, random_samples


@pytest.mark.parametrize("kind", ["mixed", "lbp", "rules"])
def test_the_small_shape_is_exact(kind):
    model, rng = model_of(kind), np.random.default_rng(1)
    detector = stumpc.compile(model, shape="small")
    assert_classifies_as_reference(detector, model, rng)
    if kind != "rules":
        assert_scans_as_reference(detector, model, rng)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["whole", "lbp", "fast-exit"])
def test_integers_change_few_decisions(kind, stock):
    if kind == "fast-exit":
        model, image = stumpc.shorten(face_model(stock), method=kind), frame()
    else:
        model, image = model_of(kind), random_image(np.random.default_rng(0), 101, 163)
    windows = integer_changes(model, [image]).windows
    assert windows.exact > 100
    assert windows.lost + windows.gained <= 0.01 * windows.exact


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_integers_test_rows_exactly(precision):
    """Thresholds and rows hold ties, zeros of both signs, subnormals, infinities and NaN."""
    rng, rules = np.random.default_rng(2), ("sum", "soft", "super-tree", "prefilter", "any")
    columns = Columns(4, precision=precision)
    parts = tuple(random_model(rng, columns, rules=(rule,), terms=12).rule for rule in rules)
    model = Model(columns, All((Any(parts[:2]), Any(parts[2:]))))
    tally = integer_row_changes(model, random_samples(rng, model, 5000))
    assert 500 < tally.exact < 4500 and (tally.lost, tally.gained) == (0, 0)


def test_a_changed_decision_is_counted():
    """The two leaves are the same in fixed point."""
    test = Less(Haar((Rect(0, 0, 2, 4, 1.0), Rect(2, 0, 2, 4, -1.0))), 0.0)
    model = Model(Window(4, 4), Sum((stump(test, 1.0, 1.0 - 1e-12),), 1.0))
    windows = integer_changes(model, [random_image(np.random.default_rng(0), 40, 40)]).windows
    assert windows.gained > 0.5 * windows.exact > 0 == windows.lost


def test_a_tally_counts_repeats():
    tally = Tally()
    tally.add(np.array([[1, 1], [1, 1], [2, 2]]), np.array([[1, 1], [3, 3]]))
    assert tally == Tally(exact=3, lost=2, gained=1)


def test_integers_never_overflow(tmp_path):
    needs("gcc")
    model = model_of("whole")
    stumpc.export(model, tmp_path, name="d", shape="integer")
    run(tmp_path, "gcc", *SANITIZE, "-I.", "d.c", HERE / "harness.c")
    detector = stumpc.compile(model, shape="small")
    for shape, factor in (
        ((1, 1), 1100),
        ((12, 20), 1001),
        ((300, 200), 7900),
        ((99, 99), 2**31 - 1),
    ):
        (image := random_image(np.random.default_rng(0), *shape)).tofile(tmp_path / "pixels")
        boxes = numbers(run(tmp_path, "./a.out", "pixels", *shape[::-1], factor, 0), 4)
        assert abs(len(boxes) - len(detector.detect(image, factor / 1000, 0).boxes)) <= 2
    assert run(tmp_path, "./a.out", "pixels", 99, 99, 1000, 0) == "refused\n"


def test_what_integers_cannot_hold_is_refused(tmp_path):
    fractional = Less(Haar((Rect(0, 0, 2, 2, 0.5),)), 0.0)
    for cause, model in {
        "a segmenter": model_of("segmenter"),
        "noisy-OR": model_of("mixed"),
        "whole weights": Model(Window(4, 4), Sum((stump(fractional, 1.0, 0.0),))),
        "too large": replace(model_of("constant"), rule=Sum((), bias=1e12)),
    }.items():
        with pytest.raises(stumpc.Error, match=cause):
            stumpc.export(model, tmp_path, shape="integer")
