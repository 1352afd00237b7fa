import numpy as np
import pytest
from sklearn.datasets import load_digits, make_hastie_10_2
from sklearn.utils.estimator_checks import check_estimator

import stumpc
from stumpc.model import Columns, Sum, reference
from stumpc.trainers import AdaBoost
from tests.trainers.scenes import marks, textures

VARIANTS = ["discrete", "real", "gentle"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("variant", VARIANTS)
def test_it_is_a_scikit_learn_estimator(variant):
    check_estimator(AdaBoost(5, variant=variant))


def test_the_first_discrete_stump_is_the_textbook_one():
    X = np.arange(10.0)[:, None]
    y = [1, 1, 1, 1, 0, 0, 0, 0, 1, 0]
    (term,) = AdaBoost(1).fit(X, y).model_.rule.terms
    assert term.nodes[0].test.threshold == 3.5
    assert term.leaves == pytest.approx((np.log(9) / 2, -np.log(9) / 2), abs=1e-3)


@pytest.mark.parametrize(
    ("variant", "accuracy"), [("discrete", 0.81), ("real", 0.92), ("gentle", 0.92)]
)
def test_it_learns_a_table(variant, accuracy):
    X, y = make_hastie_10_2(4000, random_state=0)
    fitted = AdaBoost(200, variant=variant).fit(X[:2000], y[:2000])
    assert isinstance(fitted.model_.rule, Sum)
    assert fitted.model_.input == Columns(10)
    assert [len(term.nodes) for term in fitted.model_.rule.terms] == [1] * 200
    assert fitted.score(X[2000:], y[2000:]) > accuracy


def test_trees_learn_what_stumps_cannot():
    X = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    y = np.where(X[:, 0] * X[:, 1] > 0, "same", "other")
    assert AdaBoost(20).fit(X, y).score(X, y) < 0.7
    fitted = AdaBoost(20, max_depth=2, variant="gentle").fit(X, y)
    assert fitted.score(X, y) > 0.98
    assert fitted.model_.head.labels == ("other", "same")


def test_pruning_keeps_the_one_useful_column_of_a_wide_table():
    X = np.random.default_rng(0).normal(size=(5000, 600))
    (term,) = AdaBoost(1).fit(X, X[:, 417] > 0.3).model_.rule.terms
    assert term.nodes[0].test.feature.index == 417
    assert term.nodes[0].test.threshold == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("features", ["haar", "haar-tilted", "lbp"])
def test_it_learns_patches_alike_on_any_number_of_threads(features):
    X = np.concatenate([marks(600), textures(600)])
    y = np.arange(1200) < 600
    one, three = (
        AdaBoost(12, features=features, n_jobs=jobs).fit(X[::2], y[::2]) for jobs in (1, 3)
    )
    assert one.model_ == three.model_
    assert (reference.evaluate(one.model_, X[1::2]).accepted == y[1::2]).mean() > 0.95


@pytest.mark.parametrize("variant", ["discrete", "real", "gentle"])
def test_ten_classes_are_learnt_and_compiled(variant):
    X, y = load_digits(return_X_y=True)
    names = np.array(list("abcdefghij"))[y]
    booster = AdaBoost(20, variant=variant).fit(X[::2], names[::2])
    assert booster.score(X[1::2], names[1::2]) > 0.88
    detector = stumpc.compile(booster, shape="small")
    np.testing.assert_array_equal(detector.predict(X), booster.predict(X))
    np.testing.assert_allclose(detector.predict_proba(X), booster.predict_proba(X), atol=1e-12)


def test_bad_input_is_named():
    patches, y = textures(4), [0, 1, 0, 1]
    with pytest.raises(stumpc.Error, match="one class"):
        AdaBoost().fit(np.zeros_like(patches), y)
    with pytest.raises(stumpc.Error, match="variant must be one of"):
        AdaBoost(variant="soft").fit(patches, y)
    with pytest.raises(stumpc.Error, match="binary"):
        AdaBoost().fit(patches, [0, 1, 2, 1])
    with pytest.raises(stumpc.Error, match="0 to 255"):
        AdaBoost().fit(patches / 255, y)
