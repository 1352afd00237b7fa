import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import stumpc
from stumpc.model import reference
from stumpc.model.rules import graphs
from stumpc.model.rules import tests as questions
from stumpc.trainers import MCBQ, AdaBoost, MCBoost
from stumpc.trainers.multi.clusters import centres_of
from stumpc.trainers.multi.risk import log_risks
from tests.trainers.multi.layouts import xor
from tests.trainers.scenes import marks, textures

both = pytest.mark.parametrize("kind", [MCBoost, MCBQ])


def rings_and_crosses(seed):
    X = np.concatenate(
        [marks(80, seed), marks(80, seed + 1, "cross"), textures(240, seed=seed + 2)]
    )
    return X, np.arange(400) < 160


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator(kind):
    check_estimator(kind(2, 4))


@pytest.mark.parametrize(
    "estimator",
    [
        MCBoost(3, 25, init="random"),
        MCBoost(3, 25, risk_share=0.2),
        MCBoost("auto", 15),
        MCBQ(3, 25),
    ],
    ids=repr,
)
def test_it_finds_the_blobs_of_an_xor_layout(estimator):
    estimator.fit(*xor()[:2])
    X, y, blobs = xor(seed=1)
    assert estimator.score(X, y) > 0.97
    assert adjusted_rand_score(blobs[y], estimator.predict_cluster(X[y])) > 0.97
    assert np.sort(estimator.cluster_centers_[:, 0]) == pytest.approx([0, 1, 2], abs=0.1)


def test_one_booster_cannot():
    assert AdaBoost(75).fit(*xor()[:2]).score(*xor(seed=1)[:2]) < 0.75


def test_one_blob_needs_one_view():
    X, _, columns = xor()
    assert MCBoost("auto", 10).fit(X, columns == 1).n_classifiers_ == 1


def test_a_restart_is_smaller_and_as_good():
    model = MCBoost(3, 40, init="random", restart=True).fit(*xor()[:2])
    assert len(list(graphs(model.model_.rule))) <= 60
    assert model.score(*xor(seed=1)[:2]) > 0.97


def test_the_risk_map_keeps_thresholds_between_the_classes():
    X, y = np.arange(40.0)[:, None], np.arange(40) >= 20
    assert log_risks(X, y)[19] == pytest.approx(-(1 + 4 + 9 + 16 + 25) / (1 + 55))
    assert set(np.argsort(log_risks(X, y))[-2:]) == {19, 20}
    y[[2, 37]] = True, False
    wide, narrow = (
        {test.threshold for test in questions(MCBoost(1, 9, risk_share=s).fit(X, y).model_.rule)}
        for s in (1, 0.1)
    )
    assert narrow != wide
    assert len(narrow) <= 3


@both
def test_patches_cluster_and_draw(kind):
    fitted = kind(2, 6, effort=0.1).fit(*rings_and_crosses(1))
    X, y = rings_and_crosses(11)
    assert fitted.score(X, y) > 0.95
    assert adjusted_rand_score(np.arange(160) < 80, fitted.predict_cluster(X[y])) > 0.9
    middles = sorted(np.asarray(fitted.centers_image())[48, [48, 152]])
    assert middles[0] < 60 < 180 < middles[1]


@both
@pytest.mark.parametrize("data", [xor, rings_and_crosses])
def test_a_saved_and_compiled_model_agrees(kind, data, tmp_path):
    fitted, X = kind(2, 5, effort=0.1).fit(*data(2)[:2]), data(3)[0]
    stumpc.write(stumpc.convert(fitted), tmp_path / "views.json")
    assert stumpc.read(tmp_path / "views.json") == fitted.model_
    detector, chances = stumpc.compile(tmp_path / "views.json"), fitted.predict_proba(X)
    assert np.array_equal(detector.predict(X), fitted.predict(X))
    assert detector.predict_proba(X) == pytest.approx(chances)
    assert np.prod(1 - fitted.view_proba(X), axis=1) == pytest.approx(chances[:, 0])


@both
@pytest.mark.parametrize(
    "options", [{}, {"restart": True, "risk_share": 0.5}, {"n_classifiers": "auto"}]
)
def test_more_views_than_positives(kind, options):
    X, y = np.column_stack([np.arange(12.0), np.ones(12)]), np.arange(12) == 11
    fitted = kind(4, 8).set_params(**options).fit(X, y)
    assert fitted.predict(X).tolist() == y.tolist()
    assert sorted(fitted.cluster_sizes_)[-1] == fitted.cluster_sizes_.sum() == 1
    assert (fitted.cluster_centers_ == X[11]).all()
    assert np.isfinite(fitted.view_proba(X)).all()


def test_an_empty_cluster_takes_the_mean_of_all():
    assert centres_of(np.array([[0.0], [4.0]]), np.array([0, 2]), 3).tolist() == [[0], [2], [4]]


@both
def test_mistakes_are_named(kind):
    X, y, _ = xor(2, 5)
    with pytest.raises(stumpc.Error, match="one class"):
        kind().fit(X, np.ones(len(X)))
    with pytest.raises(stumpc.Error, match="n_classifiers"):
        kind(0).fit(X, y)
    with pytest.raises(stumpc.Error, match="only patches have pictures"):
        kind(2, 1).fit(X, y).centers_image()


@both
def test_its_decisions_shorten_exactly(kind):
    fitted, X = kind(3, 12).fit(*xor()[:2]), xor(seed=1)[0]
    short = stumpc.shorten(fitted.decision_model(), X, max_nodes=60)
    anywhere = np.random.default_rng(0).uniform(-1, 3, (20_000, 2))
    assert np.array_equal(reference.evaluate(short, anywhere).accepted, fitted.predict(anywhere))
    assert reference.evaluate(short, X).path.mean() < 24
