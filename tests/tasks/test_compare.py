import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.model import Columns, Softmax, Threshold, reference
from stumpc.optimiser.certificate import lower_limit, upper_limit
from stumpc.optimiser.shorten import Request
from stumpc.tasks.compare import METHODS, advice, plots
from stumpc.tasks.compare.findings import Build, Changes, Rate
from stumpc.tasks.compare.samples import drawn, halves, held_apart, mean_paths
from stumpc.tasks.compare.trials import trial_for
from tests.cell_models import picture, random_detector
from tests.optimiser.problems import SQUARES, graded_rows, photos_of_squares, voters

NAME = '<b>"x"</b>'
MODEL = replace(
    voters(np.linspace(0.5, 1, 9)), name=NAME, head=Threshold(("no", "yes")),
    input=Columns(9, tuple(f"<i>${index}$</i>" for index in range(9))),
)  # fmt: skip


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return graded_rows(rng, 500, 9), graded_rows(rng, 2000, 9)


@pytest.fixture(scope="module")
def comparison(rows):
    seen, unseen = rows
    labels = np.where(unseen.mean(1) > 0.5, "Yes", "no")
    return stumpc.compare(MODEL, seen, labels, test=unseen, shapes=["branches"], max_loss=0.1)


def test_every_figure_is_the_reference_evaluators(comparison, rows):
    original, truth = reference.evaluate(MODEL, rows[1]).accepted, rows[1].mean(1) > 0.5
    assert tuple(comparison.results) == METHODS
    assert (comparison.accepted, comparison.rejected) == (original.sum(), (~original).sum())
    for method, facts in json.loads(json.dumps(comparison.as_dict()))["methods"].items():
        accepted, _, path = reference.evaluate(comparison.results[method].model, rows[1])
        assert (facts["mean_path"], facts["worst_path"]) == (path.mean(), path.max())
        assert facts["lost"] == (original & ~accepted).sum()
        assert facts["extra"] == (accepted & ~original).sum()
        assert facts["false_positives"] == (accepted & ~truth).sum()
        assert facts["false_negatives"] == (truth & ~accepted).sum()
        assert facts["nanoseconds"]["branches"] > 0
    assert comparison.results["region"].lost > 0 == comparison.results["exact"].lost
    assert str(comparison).splitlines()[1].split()[:3] == ["boosting", "branches", "9.00"]
    assert str(comparison).endswith(comparison.advice)


def test_the_page_stands_alone_and_names_stay_text(comparison, tmp_path):
    comparison.write_html(tmp_path / "page.html")
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "page.html").read_text())
    assert texts.count(f"Shortening {NAME}") == 2
    assert not {"i", "script", "link"} & {tag for tag, _ in tags}
    assert [a["src"][:18] for _, a in tags if "src" in a] == ["data:image/svg+xml"] * 5
    assert comparison.by_learners()["boosting"] == [(2, 2), (4, 4), (6, 6), (8, 8)]


def test_half_is_held_out_and_a_refused_bound_is_explained(rows):
    found = stumpc.compare(MODEL, rows[0], methods=["boosting", "bounded-loss"], shapes="branches")
    assert found.accepted + found.rejected == 250
    assert "No bounded-loss: max_loss=0.01 needs 319" in str(found)


def test_no_axis_runs_below_zero(comparison):
    for plot in (plots.speed_and_changes, plots.path_against_learners, plots.histograms):
        assert all(min(*axes.get_xlim(), *axes.get_ylim()) >= 0 for axes in plot(comparison).axes)


def test_photos_are_compared_by_their_objects():
    seen, *unseen = photos_of_squares(np.random.default_rng(0), 11)
    found = stumpc.compare(SQUARES, seen, test=unseen, methods=["boosting", "coarser-scan"])
    detector, coarser = interpret(SQUARES), found.results["scale-1.3"]
    policy = coarser.model.policy
    assert found.accepted == sum(len(detector.detect(photo)) for photo in unseen) > 10
    kept = sum(len(detector.detect(photo, 1.3, policy.min_neighbors)) for photo in unseen)
    assert abs(found.accepted - coarser.lost + coarser.extra - kept) <= 1
    builds = found.results["boosting"].builds
    assert list(builds) == ["vector", "small", "integer"] and builds["integer"].changes.lost == 0
    assert builds["integer"].changes.accepted == found.accepted
    assert 0 < builds["small"].ram_bytes < builds["vector"].ram_bytes
    assert found.best.model == SQUARES and found.advice.startswith("Ship the original")


@pytest.mark.slow
def test_a_detectors_losses_are_counted_for_each_class():
    model, photo = random_detector(np.random.default_rng(0)), picture()
    found = stumpc.compare(model, [photo], test=[photo], methods="boosting", shapes="integer")
    labels = stumpc.compile(model).detect(photo).labels
    by_class = {r.label: (r.errors, r.total) for r in found.best.changes.rates if r.label}
    assert by_class == {name: (0, sum(labels == name)) for name in model.classes}
    assert len(set(labels)) == 2


def test_many_classes_are_compared_by_changed_labels():
    X, y = load_wine(return_X_y=True)
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    found = stumpc.compare(forest, X, y, test=X, methods=["boosting", "exact"], shapes="integer")
    assert found.results["exact"].changes == Changes(len(X), 0, wrong=0)
    assert "changed" in found.table()[0] and found.best.shape == "integer"
    assert "unseen" not in found.summary and "not for probabilities" in str(found)


@pytest.mark.parametrize(
    ("method", "time", "lost", "notes", "ending"),
    [
        ("exact", 95, 0, {}, "stumpc export m.json -o out"),
        ("exact", 50, 0, {}, "stumpc shorten m.json 'my rows.csv' -o short.json"),
        ("bounded-loss", 50, 12, {"confidence": 0.95}, "-o short.json --max-loss 0.01"),
        ("bounded-loss", 50, 30, {"confidence": 0.95}, "-o out"),
        ("region", 50, 9, {}, "-o out"),
        ("region", 50, 2, {}, "-o short.json --method region"),
    ],
)
def test_only_a_clear_gain_within_the_bound_is_advised(method, time, lost, notes, ending):
    original = Build("boosting", "vector", MODEL, 100, Changes(5000, 0, 1000, 0), 1, 1)
    rate = Rate("loss", 1, lost, 1000, lower_limit(lost, 1000), upper_limit(lost, 1000))
    changes, request = Changes(5000, lost, 1000, lost, rates=(rate,)), Request(max_loss=0.01)
    other = Build(method, "vector", replace(MODEL, notes=notes), time, changes, 1, 1)
    best = advice.choose([original], [other], request, "row")
    sources = advice.Sources("m.json", ["my rows.csv"])
    said = advice.advise(best, original, [other], request, "row", sources)
    assert said.endswith(ending) and ("labels only" in said) == (best is other)


def test_a_class_that_loses_more_than_the_bound_is_named_and_not_advised():
    before = np.repeat([0, 1, 2], [5000, 5000, 40])
    rows, model = np.zeros((len(before), 9)), replace(MODEL, head=Softmax(("a", "b", "rare")))
    trial = trial_for(model, held_apart(rows[:1] - 1, rows + np.c_[: len(rows)], None, None, None))
    original, other = (
        Build(
            method,
            "vector",
            replace(MODEL, notes=notes),
            time,
            trial._compared(before, after),
            1,
            1,
        )
        for method, notes, time, after in (
            ("boosting", {}, 100, before),
            ("bounded-loss", {"confidence": 0.95}, 50, np.r_[before[:-20], before[:20]]),
        )
    )
    assert advice.choose([original], [other], Request(max_changed=0.01), "row") is other
    for request in (Request(max_loss=0.01), Request(max_loss=0.01, max_changed=0.01)):
        assert advice.choose([original], [other], request, "row") is original
    said = advice.advise(other, original, [other], Request(max_changed=0.01), "row", None)
    assert "class 'rare' lost the largest share, 20 of 40" in said


def test_a_repeated_row_stays_in_one_half_and_is_evidence_once(rows):
    seen, _, test = halves(np.tile(rows[0], (8, 1)), None, None)
    assert len(seen) == 2000 and not {*seen[:, 0]} & {*test.samples[:, 0]}
    labels = np.zeros(2000, int)
    changed = trial_for(MODEL, test)._compared(labels, labels).rates[0]
    assert changed.upper == pytest.approx(upper_limit(0, 250))


def test_a_test_that_repeats_the_samples_is_not_unseen(rows):
    seen, photos = rows[0], photos_of_squares(np.random.default_rng(0), 2)
    assert held_apart(seen[:3], seen[2:5], None, None, None).is_new.tolist() == [False, True, True]
    assert held_apart(seen[:1], seen[1:3], None, ["a"], ["b", "a"]).is_new.tolist() == [True, False]
    assert held_apart(photos[:1], photos, None, None, None).is_new.tolist() == [False, True]


def test_mean_paths_on_photos_are_the_references():
    photos = photos_of_squares(np.random.default_rng(0), 2)
    models, windows = (SQUARES, stumpc.shorten(SQUARES, photos)), drawn(SQUARES, photos)
    before, after = (reference.evaluate(model, windows).path.mean() for model in models)
    assert mean_paths(models, photos) == [before, after] and after < before


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"labels": ["maybe"] * 500}, "'maybe' is not one of the model's"),
        ({"labels": [0, 1]}, r"shape \(500,\)"),
        ({"methods": ["quick"]}, "each method must be one of"),
        ({"max_loss": 2}, "max_loss is a share"),
    ],
)
def test_bad_options_are_named(rows, options, complaint):
    with pytest.raises(stumpc.Error, match=complaint):
        stumpc.compare(MODEL, rows[0], **options)
