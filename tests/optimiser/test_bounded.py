import numpy as np
import pytest
from scipy.stats import binomtest, nbinom

from stumpc import Error
from stumpc.model import Prefilter, reference
from stumpc.optimiser.certificate import Trial, fewest_units
from stumpc.optimiser.shorten import shorten
from tests.optimiser.problems import graded_rows, voters

MODEL = voters(np.linspace(0.5, 1, 30))


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return graded_rows(rng, 8000), graded_rows(rng, 50_000)


def effects(short, rows):
    before, after = (reference.evaluate(model, rows) for model in (MODEL, short))
    assert np.array_equal(before.score, after.score)
    lost = 1 - after.accepted[before.accepted].mean()
    return lost, after.accepted[~before.accepted].mean(), after.path.mean()


def test_each_bound_holds_and_buys_a_shorter_path(rows):
    seen, unseen = rows
    *_, exact = effects(shorten(MODEL, seen), unseen)
    lost, extra, lossy = effects(shorten(MODEL, seen, max_loss=0.03), unseen)
    assert 0.005 < lost <= 0.03 and extra == 0 and lossy < 0.9 * exact
    both = shorten(MODEL, seen, max_loss=0.03, max_extra=0.02)
    lost, extra, path = effects(both, unseen)
    assert lost <= both.notes["certified_loss"] <= 0.03
    assert 0.005 < extra <= both.notes["certified_extra"] <= 0.02
    assert path < 0.5 * exact


def test_max_extra_alone_loses_nothing():
    rng = np.random.default_rng(1)
    seen, unseen = (graded_rows(rng, count, positives=0.9) for count in (8000, 50_000))
    lost, extra, _ = effects(shorten(MODEL, seen, max_extra=0.05), unseen)
    assert lost == 0 and 0 < extra <= 0.05


def test_losses_never_pile_up_and_exact_shortening_keeps_the_prefilter(rows):
    seen, unseen = rows
    once = shorten(MODEL, seen, max_loss=0.03)
    assert isinstance(once.rule, Prefilter)
    assert shorten(once, seen, max_loss=0.03) == once
    again = shorten(once, seen)
    assert again.notes == once.notes and effects(again, unseen)[:2] == effects(once, unseen)[:2]
    assert not shorten(once, seen, method="region").notes


def test_a_bound_that_the_samples_cannot_support_is_refused(rows):
    seen = rows[0][:500]
    have = reference.evaluate(MODEL, seen).accepted.sum()
    with pytest.raises(Error, match=f"needs 319 .* have {have}; add {319 - have} more"):
        shorten(MODEL, seen, max_loss=0.01)


def test_the_copies_in_a_group_count_once(rows):
    positives = rows[0][reference.evaluate(MODEL, rows[0]).accepted][:100]
    copies = {"positives": np.tile(positives, (9, 1)), "groups": list(range(100)) * 9}
    with pytest.raises(Error, match="have 100; add 219 more"):
        shorten(MODEL, rows[0], max_loss=0.01, **copies)
    notes = shorten(MODEL, rows[0], max_loss=0.05, **copies).notes
    assert notes["loss_trial"] == "at most 0 of 59 independent accepted samples"


@pytest.mark.parametrize(("bound", "units"), [(0.01, 299), (0.02, 236), (0.1, 5000)])
def test_a_trial_allows_what_clopper_and_pearson_do(bound, units):
    def limit(errors):
        return binomtest(errors, units, alternative="less").proportion_ci(0.95).high

    trial = Trial(bound, np.empty(0), units, "things")
    assert limit(trial.allowed) <= bound < limit(trial.allowed + 1)
    assert trial.certified == pytest.approx(limit(trial.allowed), abs=1e-6)
    assert Trial(bound, np.empty(0), fewest_units(bound) - 1, "things").allowed < 0


@pytest.mark.parametrize("bound", [1e-9, 1e-4, 0.01, 0.05, 0.3, 0.99])
@pytest.mark.parametrize("errors", [0, 1, 7])
def test_the_fewest_units_are_the_negative_binomials(bound, errors):
    assert fewest_units(bound, errors) == errors + 1 + nbinom.ppf(0.95, errors + 1, bound)


def test_the_first_failure_ends_a_trial():
    trial = Trial(0.02, np.empty(0), 236, "things")
    assert trial.boldest([0, 1, 2, 1], np.ones) == 1
    assert trial.boldest([2, 0], np.ones) is None


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"max_loss": 1}, "0.01 for 1%"),
        ({"max_extra": float("nan")}, "max_extra is a share"),
        ({"max_loss": 0.1, "method": "region"}, "cannot take max_loss"),
        ({"method": "quick"}, "one of exact, fast-exit"),
        ({"max_nodes": -1}, "max_nodes must be"),
        ({"groups": [1]}, "only with max_loss"),
        ({"groups": [1], "max_loss": 0.1}, r"shape \(8000,\)"),
        ({"samples": None}, "samples are needed"),
        ({"samples": []}, "no samples"),
        ({"samples": np.ones((5, 3))}, "30 columns"),
        ({"samples": "photos"}, "does not scan images"),
    ],
)
def test_bad_options_are_named(rows, options, complaint):
    with pytest.raises(Error, match=complaint):
        shorten(MODEL, **{"samples": rows[0], **options})
