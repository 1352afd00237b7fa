"""Every pass against the reference evaluator, on random models and unseen inputs with ties."""

import numpy as np
import pytest

from stumpc import Error
from stumpc.formats.models import read, write
from stumpc.model import reference, rules
from stumpc.optimiser.certificate import Trial
from stumpc.optimiser.shorten import METHODS, shorten, without_shortening
from tests.optimiser.problems import graded_rows, voters
from tests.random_models import random_model, random_samples


@pytest.mark.parametrize("seed", range(40))
def test_each_method_keeps_its_promise(seed, tmp_path):
    rng = np.random.default_rng(seed)
    model = random_model(rng, rules=("sum",), terms=30) if seed % 2 else random_model(rng)
    seen, unseen = (random_samples(rng, model, 400) for _ in range(2))
    before = reference.evaluate(model, unseen)
    plain = without_shortening(model)
    original = reference.evaluate(plain, unseen)
    for method in METHODS:
        short = shorten(model, seen, method=method, max_nodes=int(rng.choice((3, 1000))))
        after = reference.evaluate(short, unseen)
        assert rules.unshortened(short.rule) == rules.unshortened(model.rule)
        if method in ("exact", "fast-exit"):
            assert np.array_equal(after.accepted, before.accepted)
            assert np.array_equal(after.score, before.score)
        elif method.startswith("two"):
            assert (after.accepted <= original.accepted).all()
        if method == "fast-exit" and plain == model:
            assert (after.path <= before.path).all()
        write(short, tmp_path / "short.json")
        assert read(tmp_path / "short.json") == short


@pytest.mark.parametrize("seed", range(12))
def test_a_loss_bound_accepts_nothing_new_in_any_model(seed):
    rng = np.random.default_rng(seed)
    model = without_shortening(random_model(rng, terms=12))
    seen, unseen = (random_samples(rng, model, 600) for _ in range(2))
    if reference.evaluate(model, seen).accepted.sum() < 29:
        with pytest.raises(Error, match="needs 29"):
            shorten(model, seen, max_loss=0.3)
        return
    short = shorten(model, seen, max_loss=0.3)
    before, after = (reference.evaluate(each, unseen) for each in (model, short))
    assert (after.accepted <= before.accepted).all()
    assert np.array_equal(after.score, before.score)


@pytest.mark.slow
def test_a_bound_holds_at_its_stated_level():
    """The true loss of each model is counted on a large population.

    At 95% confidence, over three misses in twenty have a chance below 2%.
    """
    model, rng = voters(np.linspace(0.5, 1, 30)), np.random.default_rng(0)
    population = graded_rows(rng, 150_000)
    positives = population[reference.evaluate(model, population).accepted]
    losses = []
    for seed in range(20):
        short = shorten(
            model, graded_rows(rng, 3000), method="fast-exit", max_loss=0.05, random_state=seed
        )
        lost = 1 - reference.evaluate(short, positives).accepted.mean()
        losses.append(lost / short.notes["certified_loss"])
    assert np.count_nonzero(np.array(losses) > 1) <= 3
    assert np.mean(losses) > 0.4  # or the bound was never put to the test


def test_a_trial_is_wrong_no_more_often_than_it_says():
    """Each candidate harms more of a population; a choice beyond the bound is a miss."""
    rng, rates, misses = np.random.default_rng(0), np.linspace(0, 0.1, 201), 0
    for _ in range(2000):
        trial = Trial(0.05, rng.random(400), 400, "things")
        misses += trial.boldest(rates, trial.samples.__lt__) > trial.certified
    assert 0.02 < misses / 2000 <= 0.06
