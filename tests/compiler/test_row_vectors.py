"""Each way that an ensemble's rows can go is taken, and gives the reference's bits."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler import toolchain
from stumpc.compiler.lowering.engines import lower
from stumpc.compiler.lowering.target import TARGETS
from stumpc.model import Column, Columns, Ensemble, Graph, Identity, Less, Model, Node, reference

ISAS = toolchain.usable_isas()[:-1]
COLUMNS = 19


def full_tree(rng, depth, oblivious):
    """Thresholds are so close that many are equal as floats."""
    inner = 2**depth - 1
    tests = [
        Less(Column(int(rng.integers(COLUMNS))), float(near(rng)), bool(rng.random() < 0.5))
        for _ in range(inner)
    ]
    nodes = (
        Node(
            tests[(i + 1).bit_length() - 1 if oblivious else i],
            *(child if child < inner else ~(child - inner) for child in (2 * i + 1, 2 * i + 2)),
        )
        for i in range(inner)
    )
    return Graph(tuple(nodes), tuple(rng.normal(size=inner + 1)))


def near(rng, size=None):
    return rng.integers(1, 200, size) + rng.integers(-1, 2, size) * 1e-9


@pytest.mark.parametrize(
    ("depth", "trees", "oblivious", "precision", "isa", "way"),
    [
        (5, 300, False, "float64", ISAS[0], {"OBLIVIOUS": 0, "BUNDLE_COUNT": 5, "MOST_LEVELS": 8}),
        (4, 130, False, "float32", ISAS[len(ISAS) // 2], {"BUNDLE_COUNT": 3}),
        (8, 70, True, "float64", ISAS[0], {"OBLIVIOUS": 1, "BUNDLE_COUNT": 2, "MOST_LEAVES": 256}),
        (3, 70, True, "float32", ISAS[-1], {"OBLIVIOUS": 1}),
        (8, 3, False, "float32", ISAS[0], {"BUNDLE_COUNT": 0, "MOST_LEAVES": 256}),
        (10, 3, True, "float64", ISAS[0], {"OBLIVIOUS": 1, "MOST_LEAVES": 1024}),
        (9, 5, False, "float64", ISAS[0], {"PLANES": None}),
    ],
)
def test_a_way(depth, trees, oblivious, precision, isa, way):
    rng = np.random.default_rng(depth)
    graphs = tuple(full_tree(rng, depth, oblivious) for _ in range(trees))
    rule = Ensemble.of(graphs, biases=(0.5, -1.0), precision=precision)
    rule = replace(rule, outputs=np.arange(trees, dtype=np.int32) % 2)
    model = Model(Columns(COLUMNS), rule, Identity())
    constants = lower(model, TARGETS["auto"]).constants
    assert {name: constants.get(name) for name in way} == way
    rows = near(rng, (1200, COLUMNS)) + (np.arange(1200) > 700)[:, None] / 2
    rows[:300][rng.random((300, COLUMNS)) < 0.05] = np.nan
    rows[300:320] = rng.choice([np.inf, -np.inf, 1e300, -1e300], (20, COLUMNS))
    detector, (scores, _) = stumpc.compile(model, isa=isa), reference.add_up(model, rows)
    for count in (1200, 530, 130, 64, 15):
        assert np.array_equal(detector.predict(rows[:count]), scores[:count])
    assert np.array_equal(detector.predict(np.asfortranarray(rows)), scores)
    assert np.array_equal(np.concatenate([detector.predict(row) for row in rows]), scores)
