import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.model import Columns, Threshold, reference
from stumpc.tasks.compare import METHODS
from stumpc.tasks.compare.benches import drawn, mean_paths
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
    assert str(comparison).splitlines()[1].split()[:5] == ["boosting", "9.00", "9", "0", "0"]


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


def test_photos_are_compared_window_by_window():
    seen, *unseen = photos_of_squares(np.random.default_rng(0), 3)
    found = stumpc.compare(SQUARES, seen, test=unseen, methods=["region"], shapes=["portable"])
    result = found.results["region"]
    before, after = ([interpret(m).scan(p) for p in unseen] for m in (SQUARES, result.model))
    assert found.accepted == sum(len(scan.hits) for scan in before)
    assert found.accepted + found.rejected == sum(scan.windows for scan in before)
    assert found.accepted - result.lost + result.extra == sum(len(scan.hits) for scan in after)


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
