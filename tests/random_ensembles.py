"""Random ensembles and rows, which share a few values so that ties occur."""

from dataclasses import replace

import numpy as np

from stumpc.model import (
    Column,
    Columns,
    Ensemble,
    Graph,
    Identity,
    InSet,
    Less,
    Model,
    Node,
    Softmax,
)
from stumpc.model.validate import validate

VALUES = np.array([-np.inf, -2.5, -0.5, -0.0, 0.0, 0.1, 1, 1.5, 2, 3, 7, 40, np.inf])
LINKS = ("identity", "sigmoid", "softmax", "exp", "softplus", "square", "sorted")


def random_ensemble(seed, trees=12, nodes=9, outputs=None, forest=None, sets=None):
    """Boosters and forests, classifiers and regressors, with joined paths and constant trees."""
    rng = np.random.default_rng(seed)
    count, outputs = int(rng.integers(1, 7)), outputs or int(rng.choice([1, 2, 3, 5, 10]))
    forest = rng.random() < 0.4 if forest is None else forest
    sets = rng.random() < 0.4 if sets is None else sets
    graphs = tuple(_graph(rng, count, rng.integers(nodes + 1), sets) for _ in range(trees))
    rule = Ensemble.of(
        graphs,
        outputs=np.arange(trees) % (1 if forest else outputs),
        biases=tuple(rng.integers(-2, 3, outputs) / 4),
        divisor=float(rng.choice([1, trees])),
        precision=str(rng.choice(["float32", "float64"])),
    )
    shape = len(rule.leaves), outputs if forest else 1
    leaves = rng.normal(size=shape) if rng.random() < 0.6 else rng.integers(0, 3, shape) / 2
    link, scale = str(rng.choice(LINKS)), float(rng.choice([1, 0.5]))
    labels = tuple(f"class {index}" for index in range(outputs))
    is_classifier = outputs > 1 and rng.random() < 0.7
    head = Softmax(labels, link, scale) if is_classifier else Identity(link, scale)
    precision = str(rng.choice(["float32", "float64"]))
    columns = Columns(count, precision=precision, exact_sets=bool(rng.random() < 0.3))
    return validate(Model(columns, replace(rule, leaves=leaves), head))


def random_rows(model, seed, count=300):
    rng = np.random.default_rng(seed)
    shape = count, model.input.count
    rows = np.where(rng.random(shape) < 0.7, rng.choice(VALUES, shape), rng.normal(1, 2, shape))
    return np.where(rng.random(shape) < 0.05, np.nan, rows)


def _graph(rng, columns, size, sets):
    ways = [[~(2 * index), ~(2 * index + 1)] for index in range(size)]
    for index in range(1, size):
        free = [(way, side) for way in ways[:index] for side in (0, 1) if way[side] < 0]
        for place in rng.permutation(len(free))[: 1 + (rng.random() < 0.1)]:
            way, side = free[place]
            way[side] = index
    nodes = tuple(Node(_test(rng, columns, sets), *way) for way in ways)
    return Graph(nodes, tuple(rng.normal(size=2 * size or 1)))


def _test(rng, columns, sets):
    column, missing = Column(int(rng.integers(columns))), bool(rng.random() < 0.5)
    if sets and rng.random() < 0.3:
        return InSet(column, frozenset(rng.choice([0, 1, 2, 3, 7, 40], 3).tolist()), missing)
    return Less(column, float(rng.choice(VALUES) if rng.random() < 0.7 else rng.normal()), missing)
