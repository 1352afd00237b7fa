"""Shortening rows in stages: exact leads never change a label, and bounds hold."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import stumpc
from stumpc import Error
from stumpc.model import Identity, Softmax, Stage, Staged, Sum, reference
from stumpc.optimiser.stages.bounds import Bounds
from stumpc.optimiser.stages.race import Race
from stumpc.optimiser.verdict import certificate
from tests.compiler.test_rows import forest
from tests.random_ensembles import random_ensemble, random_rows
from tests.random_models import random_samples


def classified(model, rows):
    if isinstance(model.head, Softmax):
        return reference.classify(model, rows)
    accepted, _, path = reference.evaluate(model, rows)
    return accepted, path


@cache
def problem(kind, classes=2):
    X, y = make_classification(14_000, 10, n_informative=6, n_classes=classes, random_state=0)
    if kind == "forest":
        learner = RandomForestClassifier(60, random_state=0)
    else:
        learner = LGBMClassifier(n_estimators=240 // classes, n_jobs=1, verbose=-1)
    return stumpc.convert(learner.fit(X[:2000], y[:2000])), X[2000:8000], X[8000:]


@pytest.mark.parametrize("seed", range(11))
def test_exact_leads_after_every_tree_change_no_label(seed):
    rng = np.random.default_rng(seed)
    if seed % 3:
        model = random_ensemble(seed, 20, nodes=2, outputs=2 + seed % 4)
        model = replace(model, head=Softmax(tuple(range(2 + seed % 4))))
        rows = random_rows(model, seed, 2000)
    else:
        model = forest(rng, "any", "float32", ("float32", "float64")[seed % 2])
        rows = random_samples(rng, model, 2000)
    race, (labels, path) = Race(model.rule, model.input), classified(model, rows)
    assert np.array_equal(race.winners(race.leaves(rows.astype(model.input.precision))[0]), labels)
    order, ends = rng.permutation(race.count), np.arange(race.count) + 1
    stages = map(Stage, ends.tolist(), map(tuple, Bounds(race).leads(order, ends)))
    staged = replace(model, rule=Staged(model.rule, tuple(order), tuple(stages)))
    own_labels, own_path = classified(staged, rows)
    assert np.array_equal(own_labels, labels) and (own_path < path).any()


def test_a_forest_stops_when_the_vote_is_won():
    model, samples, unseen = problem("forest", 3)
    short = stumpc.shorten(model, samples)
    (labels, path), (own_labels, own_path) = (classified(m, unseen) for m in (model, short))
    assert np.array_equal(own_labels, labels) and own_path.mean() < 0.8 * path.mean()
    assert not certificate(short) and stumpc.shorten(short, samples) == short


@pytest.mark.parametrize(("kind", "classes"), [("booster", 2), ("booster", 4), ("forest", 2)])
def test_max_changed(kind, classes):
    model, samples, unseen = problem(kind, classes)
    short = stumpc.shorten(model, samples, max_changed=0.01)
    (labels, path), (own_labels, own_path) = (classified(m, unseen) for m in (model, short))
    assert 0 < np.mean(own_labels != labels) <= short.notes["certified_changed"] <= 0.01
    assert own_path.mean() < 0.45 * path.mean()
    assert "of the labels" in certificate(short)[0]


@pytest.mark.parametrize("kind", ["booster", "forest"])
@pytest.mark.parametrize(("option", "label"), [("max_loss", 1), ("max_extra", 0)])
def test_a_bound_on_one_class_changes_no_row_of_the_other(kind, option, label):
    model, samples, unseen = problem(kind)
    short = stumpc.shorten(model, samples, **{option: 0.02})
    labels, own = (classified(m, unseen)[0] for m in (model, short))
    assert isinstance(short.rule, Staged)
    assert 0 < np.mean(own[labels == label] != label) <= 0.02
    assert (own[labels != label] != label).all()


def test_copies_count_once():
    model, samples, _ = problem("booster")
    with pytest.raises(Error, match=r"needs 319 independent rows, but the samples have 100"):
        stumpc.shorten(model, samples, max_changed=0.01, groups=np.arange(len(samples)) % 100)


def test_what_cannot_gain_comes_back_with_no_certificate():
    model, samples, _ = problem("booster")
    for count in (0, 1, 3):
        few = replace(model, rule=Sum(model.rule.terms[:count]))
        assert stumpc.shorten(few, samples, max_changed=0.01) == few


def test_refusals():
    model, samples, _ = problem("booster", 4)
    for message, source, options in (
        ("regressor has no decision", replace(model, head=Identity()), {}),
        ("use max_changed", model, {"max_extra": 0.01}),
        ("two-class boosters", model, {"method": "region"}),
        ("max_changed is a share", model, {"max_changed": 2}),
        ("on table rows", "face-frontal", {"max_changed": 0.01}),
    ):
        with pytest.raises(Error, match=message):
            stumpc.shorten(source, samples, **options)
