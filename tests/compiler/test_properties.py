"""For random models and inputs, built C equals the reference."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler.lowering.engines import lower
from stumpc.compiler.lowering.taps import is_whole
from stumpc.compiler.lowering.target import TARGETS
from stumpc.compiler.pipeline import interpret
from stumpc.compiler.toolchain import usable_isas
from stumpc.model import ScanPolicy, Sum, Window, reference
from tests.random_models import RULES, random_image, random_model, random_samples
from tests.reference_scan import reference_hits

WINDOWS = (
    Window(12, 9),
    Window(21, 26, 1.0, opencv_scan=True),
    Window(70, 58, 25.5, opencv_scan=True),
)


def assert_classifies_as_reference(detector, model, rng):
    samples = random_samples(rng, model, 400)
    built, expected = detector.outcome(samples), reference.evaluate(model, samples)
    assert np.array_equal(built.accepted, expected.accepted)
    assert np.array_equal(built.path, expected.path)
    assert np.allclose(built.score, expected.score, rtol=1e-12, atol=1e-12)


def assert_scans_as_reference(detector, model, rng):
    window = model.input
    room = (20, 300) if rng.integers(2) else (45, 70)
    image = random_image(rng, *np.add(rng.integers(1, room), (window.height, window.width)))
    places, scores = reference_hits(model, image, 1.45)
    hits = detector.scan(image, 1.45).hits
    assert hits[["level", "row", "column"]].tolist() == places
    assert np.allclose(hits["score"], scores, rtol=1e-12, atol=1e-12)
    return len(places)


@pytest.mark.parametrize("shape", ["auto", "branches"])
@pytest.mark.parametrize("seed", range(14))
def test_rows(seed, shape):
    rng = np.random.default_rng(seed)
    model = random_model(rng, "columns", rules=(RULES[seed % 7], RULES[seed // 2]))
    assert_classifies_as_reference(stumpc.compile(model, shape=shape), model, rng)


@pytest.mark.parametrize("seed", range(14))
def test_windows_in_every_shape(seed):
    rng = np.random.default_rng(100 + seed)
    model = random_model(rng, "window", rules=(RULES[seed % 7], RULES[seed // 2]))
    detector = stumpc.compile(model, shape=("vector", "portable", "branches")[seed % 3])
    assert_classifies_as_reference(detector, model, rng)
    assert any(assert_scans_as_reference(detector, model, rng) for _ in range(4)), "no hits"


@pytest.mark.slow
@pytest.mark.parametrize("window", WINDOWS, ids=lambda window: f"{window.width}x{window.height}")
@pytest.mark.parametrize("isa", usable_isas())
def test_the_filter_loses_no_window(isa, window, monkeypatch):
    monkeypatch.setenv("STUMPC_ISA", isa)
    rng = np.random.default_rng([window.width, len(isa)])
    marker = random_model(rng, window, ("tilted", "lbp"), ("sum",), ("stump",), terms=30).rule
    hits = []
    for _ in range(12):
        model = random_model(rng, window, terms=int(rng.choice([3, 12, 40])))
        # A last stage that passes everything gives every model the same features, and so one build.
        rule = stumpc.model.All((model.rule, replace(marker, threshold=-1e6)))
        model = replace(model, rule=rule)
        detector = interpret(model)
        hits.append(assert_scans_as_reference(detector, model, rng))
        assert_classifies_as_reference(detector, model, rng)
    assert np.count_nonzero(hits) >= 8


@pytest.mark.slow
@pytest.mark.parametrize("floored", [False, True])
@pytest.mark.parametrize("isa", usable_isas())
def test_a_long_sum_is_checked_on_many_hits_at_once(isa, floored):
    rng = np.random.default_rng([len(isa), floored])
    window, terms = Window(14, 11), []
    while sum(len(term.nodes) for term in terms) < 200:
        for term in random_model(rng, window, ("haar",), ("sum",), terms=30).rule.terms:
            whole = all(is_whole(node.test.feature) for node in term.nodes)
            terms += [term] * (whole and len(term.nodes) <= 7 and max(map(abs, term.leaves)) < 50)
    plain = stumpc.Model(window, Sum(tuple(terms)), policy=ScanPolicy(sparse=floored))
    samples = random_samples(rng, plain, 300)
    starts = (replace(plain, rule=Sum(tuple(terms[:end]))) for end in range(1, len(terms) + 1))
    totals = np.array([reference.evaluate(start, samples).score for start in starts])
    totals = totals[:, totals[0] != reference.FLAT_SCORE]
    floors = tuple(np.quantile(totals, 0.05, axis=1).tolist()) if floored else ()
    model = replace(plain, rule=Sum(tuple(terms), float(np.median(totals[-1])), floors=floors))
    assert lower(model, TARGETS["vector"]).constants["EXACT_BATCHES"]
    detector, image = stumpc.compile(model, isa=isa), random_image(rng, 60, 330)
    places, scores = reference_hits(model, image, 1.45)
    hits = detector.scan(image, 1.45).hits
    assert len(places) > 50 and hits[["level", "row", "column"]].tolist() == places
    assert hits["score"].tolist() == scores
