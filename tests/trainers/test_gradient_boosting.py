"""The search for trees on cells, and gradient boosting, against plain NumPy."""

import numpy as np
import pytest
from scipy.special import expit

from stumpc.model import CellWindow, Graph, Model, Sum, reference
from stumpc.model.trees import NO_CELL
from stumpc.trainers.boosting import cell_search
from stumpc.trainers.boosting.cell_search import BYTES, CellTable, Votes, as_nodes
from stumpc.trainers.boosting.gradient import Growth, Loss, boost, totals

WINDOW = CellWindow(16, 12, 4, colour=False)
CELLS = np.random.default_rng(0).integers(0, 128, (600, *WINDOW.shape), np.uint8)
TABLE, FLAT = CellTable(CELLS), CELLS.reshape(len(CELLS), -1).astype(int)
TARGETS = np.column_stack([FLAT[:, 40] > 64, FLAT[:, 70] > FLAT[:, 71], FLAT[:, 9] / 127])


def some_votes(rng):
    gradients = (TARGETS - 0.5).astype(np.float32)
    return Votes.drawn(gradients, abs(gradients).sum(1), 3, rng)


def test_votes_are_drawn_by_the_size_of_the_gradient():
    gradients = np.float32([[0.1, -0.3], [0, 0], [-0.2, 0.4]])
    votes = Votes.drawn(gradients, abs(gradients).sum(1), 2, np.random.default_rng(0))
    counts = np.bincount((4 * votes.samples[:, None] + votes.kinds).ravel(), minlength=12)
    expected = np.dstack([-gradients, gradients]).clip(0).ravel()
    np.testing.assert_allclose(counts / counts.sum(), expected, atol=0.02)


def test_each_candidate_of_a_run_is_answered_as_by_itself():
    first, second = np.array([3, 50, 88]), np.array([4, NO_CELL, 0])
    samples, models = np.arange(0, 600, 7), np.arange(3 * BYTES)
    thresholds, answers = cell_search._try_runs(TABLE.by_sample, samples, first, second, models)
    own, other = ((starts[:, None] + np.arange(BYTES)).ravel() for starts in (first, second))
    values = FLAT[:, own] - FLAT[:, other] * (second != NO_CELL).repeat(BYTES)
    assert thresholds.tolist() == values[models, models].tolist()
    assert np.array_equal(answers, values[samples] > thresholds)


@pytest.mark.parametrize("oblivious", [True, False])
def test_each_node_gets_the_candidate_that_gains_most(oblivious):
    votes = some_votes(np.random.default_rng(1))
    answers = (FLAT[votes.samples, : 3 * BYTES] > 50).astype(np.uint8)
    chosen = cell_search._choose_tests(answers, votes.kinds, 3, 3, oblivious)

    cast = np.eye(6)[votes.kinds].sum(1)
    counts, leads = cast[:, 1::2] + cast[:, ::2], cast[:, 1::2] - cast[:, ::2]
    nodes = np.zeros(len(answers), int)
    for width in (1, 2, 4):
        gains = np.zeros((width, answers.shape[1]))
        for node, answer in np.ndindex(width, 2):
            side = ((answers == answer) & (nodes == node)[:, None]).T
            gains[node] += ((side @ leads) ** 2 / (side @ counts + cell_search._PRIOR_VOTES)).sum(1)
        best = np.full(width, gains.sum(0).argmax()) if oblivious else gains.argmax(1)
        assert chosen[width - 1 : 2 * width - 1].tolist() == best.tolist()
        nodes += width * answers[np.arange(len(nodes)), best[nodes]]


def test_a_trees_nodes_lead_to_the_leaves_that_the_table_gives():
    rng = np.random.default_rng(2)
    tests = TABLE.search(some_votes(rng), 3, False, 1, rng)
    tree = Graph(as_nodes(tests, WINDOW.shape), tuple(map(float, range(8))))
    scores = reference.evaluate(Model(WINDOW, Sum((tree,))), CELLS).score
    assert scores.tolist() == TABLE.leaves(tests, 3).tolist()


@pytest.mark.parametrize("oblivious", [True, False])
@pytest.mark.parametrize("threshold", [0, 0.2], ids=["logistic", "Huber"])
def test_leaves_are_newton_steps_and_the_loss_falls(threshold, oblivious):
    growth = Growth(30, 3, 0.3, 1 / 128, oblivious)
    trees = boost(TABLE, Loss(TARGETS, 0.1, threshold), growth, np.random.default_rng(3), 1)
    scores = np.full(TARGETS.shape, 0.1)
    for number in range(len(trees)):
        errors = TARGETS - (scores if threshold else expit(scores))
        if threshold:
            gradients = errors.clip(-threshold, threshold)
            curvatures = threshold / abs(errors).clip(threshold)
        else:
            gradients, curvatures = errors, expit(scores) * expit(-scores)
        tests = cell_search.Tests(trees.taps[number], trees.thresholds[number])
        in_leaf = TABLE.leaves(tests, 3) == np.arange(8)[:, None]
        steps = growth.rate * (in_leaf @ gradients) / (in_leaf @ curvatures + growth.regularisation)
        assert abs(trees.leaves[number] - steps / growth.unit).max() < 1
        scores += growth.unit * (in_leaf.T @ trees.leaves[number].astype(int))
    assert abs(errors).mean() < 0.5 * abs(TARGETS - 0.5).mean()
    assert totals(TABLE, trees).tolist() == [trees.values(each).sum(0).tolist() for each in CELLS]


def test_threads_do_not_change_the_trees_and_lateness_only_shortens_them():
    def grown(threads, is_late=lambda: False):
        growth, rng = Growth(200, 2, 0.1, 1 / 128, effort=0.1), np.random.default_rng(4)
        return boost(TABLE, Loss(TARGETS), growth, rng, threads, is_late)

    assert grown(1) == grown(3)
    assert grown(1, lambda: True) == grown(1)[:3]
