from itertools import product

import numpy as np
import pytest

from benchmarks.shortening.optimum import shortest_mean_path
from stumpc.model import All, Column, Columns, InSet, Less, Model, Sum, reference, stump
from stumpc.optimiser.cells import Cells
from stumpc.optimiser.shorten import shorten
from tests.optimiser.problems import noisy_copies, voters


@pytest.mark.parametrize("count", [1, 2, 7, 16])
@pytest.mark.parametrize("weights", ["equal", "tenths", "random"])
def test_no_decision_changes_on_any_input(count, weights):
    """Equal weights tie exactly, and tenths tie or not by the order of adding."""
    rng = np.random.default_rng(count)
    drawn = {"equal": np.ones(count), "tenths": rng.integers(1, 4, count) / 10}
    model = voters(drawn.get(weights, rng.random(count)))
    everything = np.array(list(product((0.0, 1.0), repeat=count)))
    short = shorten(model, noisy_copies(rng, 3000, count))
    before, after = (reference.evaluate(each, everything) for each in (model, short))
    assert np.array_equal(after.accepted, before.accepted)


def test_the_path_is_within_five_percent_of_the_optimum():
    rng = np.random.default_rng(0)
    model = voters(rng.uniform(0.3, 1, 12))
    seen, unseen = (noisy_copies(rng, 20_000, 12) for _ in range(2))
    path = reference.evaluate(shorten(model, seen), unseen).path.mean()
    fast = reference.evaluate(shorten(model, method="fast-exit"), unseen).path.mean()
    best = shortest_mean_path(model, unseen)
    assert best <= path <= 1.05 * best and path < fast


@pytest.mark.parametrize("count", [15, 200])
def test_stumps_on_one_feature_come_down_to_the_test_that_matters(count):
    terms = tuple(stump(Less(Column(0), float(cut)), -1.0, 1.0) for cut in range(count))
    model = Model(Columns(1), Sum(terms, threshold=0.5))
    rows = np.random.default_rng(0).uniform(-1, count, (2000, 1))
    short = shorten(model, rows)
    assert [node.test for node in short.rule.tree.nodes] == [Less(Column(0), count // 2)]
    assert set(reference.evaluate(short, rows).path) == {1}


def test_equal_subgraphs_are_merged():
    """A majority of five needs a node for each running count: 9, where a tree has 19."""
    rows = np.array(list(product((0.0, 1.0), repeat=5)) * 100)
    tree = shorten(voters([1] * 5), rows, method="region").rule.sum.terms[0]
    assert len(tree.nodes) == 9


@pytest.mark.parametrize("budget", [0, 1, 40])
def test_the_stages_of_a_cascade_share_the_node_budget(budget):
    rng = np.random.default_rng(0)
    stages = [voters(rng.random(14)).rule for _ in range(3)]
    model = Model(Columns(14), All(tuple(stages)))
    short = shorten(model, noisy_copies(rng, 5000, 14), max_nodes=budget)
    assert [tree.original for tree in short.rule.rules] == stages
    assert budget // 8 <= sum(len(tree.tree.nodes) for tree in short.rule.rules) <= budget


def test_cells_cover_every_pattern_of_answers():
    x = Column(0)
    tests = [Less(x, -0.5, True), Less(x, 2.5), InSet(x, frozenset({0, 2}), True)]
    cells = Cells(tests)
    patterns = {"".join(str(int(cells.answer(t)[i])) for t in tests) for i in range(len(cells))}
    #                   -2     -0.7   0      1      2.7    3      NaN
    assert patterns == {"110", "111", "011", "010", "001", "000", "101"}
    assert len(cells) == len(patterns)
