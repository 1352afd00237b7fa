"""Shortened forms run where they pay, and the plain form elsewhere."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier

import stumpc
from stumpc.compiler.changes import integer_row_changes
from stumpc.compiler.pipeline import generate
from stumpc.model import Column, Columns, Less, Model, Sum, SuperTree, reference, stump
from stumpc.model.rules import Usage
from tests.optimiser.problems import SQUARES, graded_rows, photos_of_squares, voters

RNG = np.random.default_rng(0)
STEPS = Model(Columns(3), Sum(tuple(
    stump(Less(Column(i % 3), RNG.normal(), missing=i % 3 == 1), *RNG.normal(size=2))
    for i in range(90)
)))  # fmt: skip
ROWS = np.where(RNG.random((3000, 3)) < 0.05, np.nan, RNG.normal(size=(3000, 3)))


@pytest.mark.parametrize("max_nodes", [0, 3, 1000])
@pytest.mark.parametrize("shape", ["auto", "small"])
def test_a_tree_that_pays_is_written_as_branches(shape, max_nodes):
    short = stumpc.shorten(STEPS, ROWS[:1000], max_nodes=max_nodes)
    assert "A super tree" in generate(short, shape=shape)
    detector, expected = stumpc.compile(short, shape=shape), reference.evaluate(short, ROWS)
    assert np.array_equal([detector.predict(row)[0] for row in ROWS], expected.accepted)
    assert np.array_equal(detector.path_lengths(ROWS), expected.path)


def test_branches_in_integers_change_no_decision():
    short = stumpc.shorten(STEPS, ROWS[:1000], max_nodes=3)
    assert "is_below(in + " in generate(short, shape="integer")
    changes = integer_row_changes(short, ROWS)
    assert changes.exact > 100 and changes.lost == changes.gained == 0


@pytest.mark.parametrize("shape", ["auto", "portable", "small", "integer"])
def test_a_tree_that_does_not_pay_leaves_no_trace_in_the_code(shape, caplog):
    with caplog.at_level(logging.WARNING, "stumpc"):
        short = stumpc.shorten(SQUARES, method="fast-exit")
    assert "Nothing pays" in caplog.text
    assert generate(short, shape=shape) == generate(SQUARES, shape=shape)
    assert generate(short, shape="branches") != generate(SQUARES, shape="branches")


def test_paths_stay_the_models_own_even_in_a_saved_library(tmp_path):
    short = stumpc.shorten(SQUARES, method="fast-exit")
    patches = np.array(
        [photo[5:17, 5:17] for photo in photos_of_squares(np.random.default_rng(1), 50)]
    )
    stumpc.compile(short, shape="portable").save(tmp_path / "short.so")
    paths = stumpc.load(tmp_path / "short.so").path_lengths(patches)
    assert np.array_equal(paths, reference.evaluate(short, patches).path)
    assert paths.sum() < reference.evaluate(SQUARES, patches).path.sum()


def test_a_lossy_form_that_does_not_pay_runs_only_in_a_named_shape(caplog):
    model, rows = voters(np.linspace(0.5, 1, 20)), graded_rows(np.random.default_rng(1), 300, 20)
    short = stumpc.shorten(model, rows, method="region")
    assert "unless you name a shape" in caplog.text
    assert generate(short) == generate(model) != generate(short, shape="vector")
    cheap = replace(short, rule=replace(short.rule, usage=Usage(0.1, 0, 20)))
    assert generate(cheap) != generate(model)


def test_an_unchanged_model_gets_no_certificate():
    model = voters([1.0])
    short = stumpc.shorten(
        model, graded_rows(np.random.default_rng(1), 2000, 1), max_loss=0.05, max_extra=0.05
    )
    assert not short.notes


def test_a_bound_that_exact_shortening_meets_certifies_no_loss():
    X, y = load_breast_cancer(return_X_y=True)
    booster = AdaBoostClassifier(random_state=0).fit(X, y)
    short = stumpc.shorten(booster, X, max_loss=0.02)
    assert isinstance(short.rule, SuperTree) and short.notes["certified_loss"] == 0
