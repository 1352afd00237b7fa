import numpy as np
import pytest

from stumpc.model import reference
from stumpc.optimiser.shorten import shorten
from tests.optimiser.problems import noisy_copies, voters


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    return voters(rng.uniform(0.3, 1, 20)), noisy_copies(rng, 500, 20), noisy_copies(rng, 9000, 20)


def changed(model, short, rows):
    return reference.evaluate(model, rows).accepted != reference.evaluate(short, rows).accepted


def test_the_region_tree_of_the_papers_figure_22():
    """Its expression is w1 or (w2 and w3), and it tests w1 first."""
    rows = np.array([[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)][:-1], float)
    model = voters([1.0, 0.8, 0.7], threshold=-0.6)
    short = shorten(model, rows, method="region")
    assert not changed(model, short, rows).any()
    assert reference.evaluate(short, rows).path.tolist() == [2, 2, 3, 3, 1, 1, 1]


def test_fast_exit_goes_by_weight_and_stops_when_sure():
    short = shorten(voters([1, 5, 2, 3]), method="fast-exit")
    rows = np.array([[0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 1, 1], [1, 0, 0, 1]], float)
    outcome = reference.evaluate(short, rows)
    assert outcome.path.tolist() == [2, 3, 4, 3]
    assert outcome.accepted.tolist() == [True, True, True, False]


def test_extended_regions_change_fewer_unseen_decisions(problem):
    model, seen, unseen = problem
    base, extended = (shorten(model, seen, method=m) for m in ("region", "extended-region"))
    assert not changed(model, base, seen).any()
    assert changed(model, extended, unseen).mean() < 0.8 * changed(model, base, unseen).mean()


@pytest.mark.parametrize("method", ["two-stage", "two-fast-exits"])
def test_a_first_stage_passes_nearly_all_positives_and_few_others(problem, method):
    model, _, rows = problem
    short = shorten(model, rows, method=method)
    accepted = reference.evaluate(model, rows).accepted
    assert 0 < changed(model, short, rows).sum() <= 0.015 * accepted.sum()
    fast = shorten(model, method="fast-exit")
    paths = [reference.evaluate(each, rows[~accepted]).path.mean() for each in (short, fast)]
    assert paths[0] < paths[1]
