from dataclasses import replace

import numpy as np
import pytest

from stumpc import Error
from stumpc.formats import native
from stumpc.model import All, Identity, Model, Softmax, Sum, Threshold, reference
from stumpc.model.validate import validate
from tests.random_ensembles import random_ensemble, random_rows


@pytest.mark.parametrize("seed", range(12))
def test_each_output_is_the_sum_of_its_graphs(seed):
    model = random_ensemble(seed)
    rule, rows = model.rule, random_rows(model, seed)
    scores, _ = reference.add_up(model, rows)
    for output, bias in enumerate(rule.biases):
        place = output if rule.width > 1 else 0
        graphs = zip(rule.graphs(place), rule.outputs, strict=True)
        terms = tuple(graph for graph, first in graphs if first + place == output)
        alone = validate(Model(model.input, Sum(terms, 0.0, bias, precision=rule.precision)))
        assert np.array_equal(
            reference.evaluate(alone, rows).score / rule.divisor, scores[:, output]
        )


@pytest.mark.parametrize("seed", range(6))
def test_a_file_keeps_the_model(seed):
    model = random_ensemble(seed)
    assert native.loads(native.dumps(model)) == model != random_ensemble(seed + 1)


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("children", (0, 0), 0, "child index"),
        ("children", (0, 1), 10**6, "child index"),
        ("children", (0, 1), -(10**6), "child index"),
        ("columns", 0, 99, "column index"),
        ("columns", 0, -1, "column index"),
        ("thresholds", 0, np.nan, "threshold is NaN"),
        ("leaves", (0, 0), np.nan, "leaf value"),
        ("outputs", 0, 3, "an output"),
        ("starts", 1, 0, "follow each other"),
        ("set_nodes", 0, -1, "sets"),
    ],
)
def test_damage_is_named(name, place, value, message):
    model = random_ensemble(0, outputs=3, forest=False, sets=True)
    getattr(model.rule, name)[place] = value
    with pytest.raises(Error, match=message):
        validate(model)


def test_a_head_must_fit_its_rule():
    model = random_ensemble(0, outputs=3)
    for change, message in [
        ({"head": Threshold()}, "softmax or identity"),
        ({"head": Softmax((0, 1))}, "2 labels for 3 outputs"),
        ({"head": Identity(), "rule": Sum(())}, "softmax or identity"),
        ({"head": Threshold(), "rule": All((model.rule,))}, "inside another rule"),
    ]:
        with pytest.raises(Error, match=message):
            validate(replace(model, **change))
