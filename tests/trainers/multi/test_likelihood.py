import numpy as np
import pytest
from scipy.special import expit

from stumpc.trainers.multi.likelihood import any_odds, gradient, log_likelihoods, view_odds


def likelihoods(scores, gates, positive):
    """Equations 3 and 7, as the paper writes them."""
    chance = 1 - np.prod(1 - gates * expit(scores), axis=0)
    return np.log(np.where(positive, chance, 1 - chance))


@pytest.mark.parametrize("gated", [False, True], ids=["equation 6", "equation 8"])
def test_the_gradient_agrees_with_finite_differences(gated):
    rng = np.random.default_rng(0)
    scores, positive = rng.normal(0, 3, (3, 200)), rng.random(200) < 0.5
    gates = rng.dirichlet(np.ones(3), 200).T.copy() if gated else np.ones((3, 200))
    ours = log_likelihoods(any_odds(view_odds(scores, gates)), positive)
    assert ours == pytest.approx(likelihoods(scores, gates, positive))
    for slopes, step in zip(gradient(scores, gates, positive), 1e-4 * np.eye(3), strict=True):
        up, down = (likelihoods(scores + s[:, None], gates, positive) for s in (step, -step))
        assert slopes == pytest.approx((up - down) / 2e-4, abs=1e-6)


def test_extreme_scores_stay_finite():
    scores = np.array([[-1e4, -1e4, 1e4, 1e4]] * 40)
    slopes = gradient(scores, np.ones_like(scores), np.array([True, False] * 2))
    assert slopes[0] == pytest.approx([1 / 40, 0, 0, -1])
