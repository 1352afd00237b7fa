import numpy as np
import pytest

from stumpc.trainers.multi.mixture import Mixture
from stumpc.trainers.multi.online import Batch, OnlineMCBQ

WIDTH = 8
COLUMNS = np.repeat(np.arange(WIDTH), 2).reshape(-1, 2)
PLACES = WIDTH * np.arange(64)


def batch(corners, others, rng, gated=False):
    """32 positives around some corners of a square, and 32 negatives around others."""
    values = rng.normal(0, 0.25, (64, WIDTH)).astype(np.float32)
    centres = np.concatenate([np.resize(corners, (32, 2)), np.resize(others, (32, 2))])
    values[:, :2] += centres
    gates = np.resize(np.eye(2), (32, 2)).T if gated else None
    return Batch(values, PLACES[:32], PLACES[32:], gates)


def taught(learner, *lesson, gated=False):
    """Its accuracy afterwards, and the views that it gives the positives."""
    rng = np.random.default_rng(0)
    for _ in range(60):
        learner.update(batch(*lesson, rng, gated))
    margins = learner.margins(batch(*lesson, rng).values, PLACES)
    best = margins.max(0)
    return np.mean(best[:32, None] > best[32:]), margins.argmax(0)[:32]


@pytest.mark.parametrize("views", [1, 2])
def test_it_learns_a_new_look(views):
    learner = OnlineMCBQ(COLUMNS, views, np.random.default_rng(0))
    assert taught(learner, [(1, 1)], [(-1, 1)])[0] > 0.98
    assert taught(learner, [(-1, -1)], [(1, 1), (-1, 1)])[0] > 0.98


def test_gated_views_part_what_one_sum_cannot():
    crosswise = [(1, 1), (-1, -1)], [(1, -1), (-1, 1)]
    one, two = (OnlineMCBQ(COLUMNS, views, np.random.default_rng(0)) for views in (1, 2))
    accuracy, views = taught(two, *crosswise, gated=True)
    assert accuracy > 0.95 and views.tolist() == [0, 1] * 16
    assert taught(one, *crosswise)[0] < 0.8


def test_merging_points_gives_the_eigenspace_of_them_all():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(30, 4)) * (4, 3, 2, 1), rng.normal(2, 1, (10, 4))
    merged, whole = Mixture(old, np.ones((1, 30))), Mixture(np.vstack([old, new]), np.ones((1, 40)))
    merged.update(new, np.ones((1, 10)), rate=0.25)
    assert merged.variances == pytest.approx(whole.variances)
    assert abs(merged.axes @ whole.axes.T) == pytest.approx(np.eye(4), abs=1e-9)
    assert merged.centres == pytest.approx(whole.centres, abs=1e-6)
    assert merged.scatters[0] == pytest.approx(np.diag(whole.variances), abs=1e-5)
