import numpy as np
import pytest

from stumpc.model import Plane, Window, reference
from stumpc.model.samples import Patches
from stumpc.trainers.multi.crops import cut, integral_of
from stumpc.trainers.multi.mixture import Mixture
from stumpc.trainers.multi.online import OnlineMCBQ
from stumpc.trainers.multi.selectors import integrate
from tests.trainers.scenes import marks, textures

WINDOW = Window(12, 12)


def batch(kind, seed):
    patches = np.concatenate([marks(20, seed, kind), textures(40, seed=seed + 1000)])
    return patches, np.arange(60) < 20


def accuracy(learner, kind):
    patches, positive = batch(kind, 500)
    return np.mean((learner.margins(patches).max(0) > 0.1) == positive)


def test_integrals_are_the_references():
    patches = np.concatenate([textures(9), np.full((1, 12, 12), 7, np.uint8)])
    (planes, norm), expected = integrate(patches, 10.0), Patches(WINDOW, patches).data
    assert np.array_equal(planes, expected[Plane.UPRIGHT].reshape(-1, 10))
    assert norm == pytest.approx(expected.norm * expected.usable)


def test_a_cut_averages_areas_and_extends_the_edge():
    image = 4 * np.random.default_rng(0).integers(64, size=(20, 30), dtype=np.uint8)
    halved = np.pad(image, 10, "edge").reshape(20, 2, 25, 2).mean((1, 3))
    windows = cut(integral_of(image), 8.0, 8.0, 16.0, 16.0, 8, np.array([[0, 0], [-3, 4]]))
    assert np.array_equal(windows, [halved[5:13, 5:13], halved[9:17, 2:10]])


def test_its_model_scores_as_it_does():
    learner = OnlineMCBQ(WINDOW, *batch("ring", 0), 2, True, np.random.default_rng(0))
    learner.update(*batch("cross", 1))
    patches, _ = batch("ring", 2)
    for view, margins in zip(learner.model(0.25).rule.views, learner.margins(patches), strict=True):
        scores = reference.run(view, Patches(WINDOW, patches)).score
        assert scores / (4 * view.threshold) + 0.25 == pytest.approx(margins)


@pytest.mark.parametrize(("views", "gated"), [(1, False), (2, False), (2, True)])
def test_it_learns_a_new_look(views, gated):
    learner = OnlineMCBQ(WINDOW, *batch("ring", 0), views, gated, np.random.default_rng(0))
    assert accuracy(learner, "ring") > 0.9 > accuracy(learner, "cross")
    for seed in range(60):
        learner.update(*batch("cross", seed))
    assert accuracy(learner, "cross") > 0.9


def test_merging_points_gives_the_eigenspace_of_them_all():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(30, 4)) * (4, 3, 2, 1), rng.normal(2, 1, (10, 4))
    merged, whole = Mixture(old, np.ones((1, 30))), Mixture(np.vstack([old, new]), np.ones((1, 40)))
    merged.update(new, np.ones((1, 10)), rate=0.25)
    assert merged.variances == pytest.approx(whole.variances)
    assert abs(merged.axes @ whole.axes.T) == pytest.approx(np.eye(4), abs=1e-9)
    assert merged.centres == pytest.approx(whole.centres, abs=1e-6)
    assert merged.scatters[0] == pytest.approx(np.diag(whole.variances), abs=1e-5)
