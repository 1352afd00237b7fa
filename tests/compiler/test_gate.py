"""A noisy-OR's gate, in the reference, in files and in C."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.formats.native import dumps, loads
from stumpc.model import Columns, Gate, Mode, Model, NoisyOr, Sum, Window, reference
from stumpc.model.validate import validate
from tests.random_models import random_image, random_model, random_samples
from tests.reference_scan import reference_hits

GATE = Gate(((1.0,),), (Mode(0.0, (-1.0,), ((1.0,),)), Mode(0.0, (1.0,), ((1.0,),))))


def halves(gate=GATE):
    return Model(Columns(1), NoisyOr((Sum((), bias=np.log(3)), Sum(())), gate=gate))


def gated(rng, source):
    """A random model, with a gate that spreads its inputs over the views."""
    model = random_model(rng, source, rules=("noisy-or",))
    size, scale = (source.count, 0.1) if isinstance(source, Columns) else (12 * 9, 5)

    def draw(*shape, scale=1):
        return tuple(map(tuple, rng.normal(0, scale, shape).tolist()))

    modes = (Mode(float(rng.normal()), draw(1, 3)[0], draw(3, 3)) for _ in model.rule.views)
    gate = Gate(draw(3, size, scale=scale), tuple(modes))
    return replace(model, rule=replace(model.rule, gate=gate, threshold=-0.7))


def test_it_is_equation_7():
    rows = np.array([[0.0], [np.log(3) / 2], [np.nan]])
    chances = 1 / (1 + np.exp(-reference.evaluate(halves(), rows).score))
    even = 1 - (1 - 0.5 * 0.75) * (1 - 0.5 * 0.5)
    assert chances == pytest.approx([even, 1 - (1 - 0.25 * 0.75) * (1 - 0.75 * 0.5), even])


@pytest.mark.parametrize("source", [Columns(5), Window(12, 9)], ids=["rows", "windows"])
def test_files_and_built_code_agree_with_the_reference(source):
    rng = np.random.default_rng(0)
    for build in (stumpc.compile, *[interpret] * 5):
        model = gated(rng, source)
        assert loads(dumps(model)) == model
        detector, samples = build(model), random_samples(rng, model, 300)
        built, expected = detector.outcome(samples), reference.evaluate(model, samples)
        assert np.array_equal(built.accepted, expected.accepted)
        assert np.array_equal(built.path, expected.path)
        assert built.score == pytest.approx(expected.score, rel=1e-6, abs=1e-6)
        if isinstance(source, Window):
            image = random_image(rng, 40, 90)
            hits = detector.scan(image, 1.45).hits[["level", "row", "column"]]
            assert hits.tolist() == reference_hits(model, image, 1.45)[0]


@pytest.mark.parametrize(
    "change",
    [
        {"axes": ()},
        {"axes": ((1.0, 2.0),)},
        {"axes": ((np.nan,),)},
        {"modes": GATE.modes[:1]},
        {"modes": (GATE.modes[0], Mode(0.0, (1.0,), ((1.0, 2.0),)))},
    ],
)
def test_a_malformed_gate_is_refused(change):
    with pytest.raises(stumpc.Error, match="gate"):
        validate(halves(replace(GATE, **change)))
