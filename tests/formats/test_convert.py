"""Converted models against their own libraries, on rows chosen to sit on every edge."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, early_stopping
from scipy.special import expit
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from xgboost import DMatrix, XGBClassifier, XGBRegressor, XGBRFClassifier

import stumpc
from stumpc import Error
from stumpc.compiler.changes import Tally, integer_row_changes
from stumpc.formats.arrays import as_samples
from stumpc.model import Less, reference, rules

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
Ada, Gradient = ensemble.AdaBoostClassifier, ensemble.GradientBoostingClassifier
Histogram = ensemble.HistGradientBoostingClassifier


def xgb(kind=XGBClassifier, **options):
    return kind(**{"n_estimators": 12, "n_jobs": 1, **options})


def lgb(kind=LGBMClassifier, **options):
    return kind(
        **{"n_estimators": 12, "n_jobs": 1, "verbose": -1, "min_data_per_group": 5, **options}
    )


CATEGORICAL = {"enable_categorical": True, "feature_types": [*"qqqqc"]}
ESTIMATORS = {
    "ada": lambda: Ada(n_estimators=30),
    "ada trees": lambda: Ada(
        DecisionTreeClassifier(max_depth=3), n_estimators=9, learning_rate=0.5
    ),
    "ada stopped early": lambda: Ada(DecisionTreeClassifier()),
    "gradient": lambda: Gradient(n_estimators=12),
    "gradient exponential": lambda: Gradient(n_estimators=12, loss="exponential", subsample=0.5),
    "gradient from zero": lambda: Gradient(n_estimators=40, init="zero", n_iter_no_change=1),
    "histogram": lambda: Histogram(max_iter=12),
    "histogram categories": lambda: Histogram(max_iter=12, categorical_features=[4]),
    "xgboost default": lambda: XGBClassifier(n_jobs=1),
    "xgboost pruned": lambda: xgb(tree_method="exact", gamma=3, base_score=0.3),
    "xgboost dart": lambda: xgb(booster="dart", rate_drop=0.3),
    "xgboost forest": lambda: xgb(XGBRFClassifier),
    "xgboost hinge": lambda: xgb(objective="binary:hinge"),
    "xgboost categories": lambda: xgb(**CATEGORICAL),
    "xgboost zero is missing": lambda: xgb(missing=0.0, **CATEGORICAL),
    "lightgbm": lambda: lgb(),
    "lightgbm categories": lambda: lgb(cat_column=[4]),
    "lightgbm zero is missing": lambda: lgb(zero_as_missing=True),
    "lightgbm never missing": lambda: lgb(use_missing=False, sigmoid=0.7),
    "lightgbm dart": lambda: lgb(boosting_type="dart", objective="cross_entropy"),
    "lightgbm forest": lambda: lgb(boosting_type="rf", subsample=0.6, subsample_freq=1),
    "lightgbm no splits": lambda: lgb(min_child_samples=1000),
}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def table(rng, count=400, holes=True):
    """Columns: normal, mostly zero, whole, missing for one class, and categories."""
    X = rng.normal(size=(count, 5))
    X[:, 1] *= rng.random(count) < 0.5
    X[:, 2], X[:, 4] = rng.integers(-3, 4, count), rng.choice([0, 1, 2, 5, 31, 32, 70], count)
    signal = X[:, 0] + np.sign(X[:, 1]) + (X[:, 1] == 0) + X[:, 2] / 3 + X[:, 4] % 2 * 2
    y = signal + rng.normal(size=count) > 1.5
    if holes:
        X[:, :2][rng.random((count, 2)) < 0.1] = np.nan
        X[y & (rng.random(count) < 0.3), 3] = np.nan
        X[rng.random(count) < 0.1, 4] = np.nan
    return X, y.astype(int)


def edge_rows(rng, model, holes):
    """Fresh rows, with a third of their values at or beside a threshold, in both float widths."""
    X, _ = table(rng, 3000, holes)
    tiny = float(np.float32(1e-35))
    edges = [[0.0, -0.0, tiny, -tiny, 1e-36, -1e-36, 1e30, -1e30] for _ in range(5)]
    for test in rules.tests(model.rule):
        if isinstance(test, Less) and abs(test.threshold) < 1e30:
            at, single = test.threshold, np.float32(test.threshold)
            singles = np.nextafter(single, np.float32([-np.inf, single, np.inf])).astype(float)
            centres = [at, *singles, *(singles[1:] + singles[:-1]) / 2]
            beside = np.nextafter(centres, [[-np.inf], [np.inf]])
            edges[test.feature.index] += [*centres, *beside.flat]
    edges[4] += [-1, -0.5, 0.5, 1.5, 2 + 2**-51, 3, 31.25, 69, 71, 4000]
    for column, values in zip(X.T, edges, strict=True):
        chosen = rng.random(len(X)) < 0.3
        column[chosen] = rng.choice(values + [np.nan, np.inf, -np.inf] * holes * 3, chosen.sum())
    return X


def margins(estimator, X):
    if isinstance(estimator, XGBClassifier):
        return estimator.predict(X, output_margin=True)
    if isinstance(estimator, LGBMClassifier):
        return estimator.predict(X, raw_score=True)
    return estimator.decision_function(X)


def assert_same(estimator, model, X):
    outcome = reference.evaluate(model, as_samples(model.input, X))
    labels = np.array(model.head.labels)[outcome.accepted.astype(int)]
    np.testing.assert_array_equal(labels, estimator.predict(X))
    rounding = 2e-6 if model.rule.precision == "float32" else 1e-12
    np.testing.assert_allclose(outcome.score, margins(estimator, X), rtol=0, atol=rounding)
    if getattr(estimator, "objective", None) != "binary:hinge":
        chance = expit(model.head.link_scale * outcome.score)
        np.testing.assert_allclose(chance, estimator.predict_proba(X)[:, 1], rtol=0, atol=rounding)


def fitted(name, seed):
    """An estimator, and rows on its edges that it accepts."""
    rng, holes = np.random.default_rng(seed), not name.startswith(("ada", "gradient"))
    X, y = table(rng, holes=holes)
    estimator = ESTIMATORS[name]().set_params(random_state=seed)
    estimator.fit(X, y if "xgboost" in name else np.array(["healthy", "sick"])[y])
    X = edge_rows(rng, stumpc.convert(estimator), holes)
    if name == "histogram categories":
        X[:, 4] = np.where(np.isinf(X[:, 4]), 9, X[:, 4])
    return estimator, X


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ESTIMATORS)
def test_labels_and_scores_are_the_librarys(name, seed):
    estimator, X = fitted(name, seed)
    assert_same(estimator, stumpc.convert(estimator), X)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_compiled_answers_are_the_librarys(name):
    estimator, X = fitted(name, 2)
    detector = stumpc.compile(stumpc.convert(estimator))
    np.testing.assert_array_equal(detector.predict(X), estimator.predict(X))
    np.testing.assert_allclose(detector.decision_function(X), margins(estimator, X), atol=2e-6)
    if "hinge" not in name:
        np.testing.assert_allclose(detector.predict_proba(X), estimator.predict_proba(X), atol=2e-6)


def test_a_fraction_is_an_unknown_category_in_files_single_rows_and_integers(tmp_path):
    estimator, X = fitted("histogram categories", 0)
    X = X[X[:, 4] % 1 > 0]
    expected = estimator.predict(X)
    assert (expected != estimator.predict(np.c_[X[:, :4], np.trunc(X[:, 4])])).sum() > 20
    stumpc.write(estimator, tmp_path / "model.json")
    model = stumpc.read(tmp_path / "model.json")
    detector = stumpc.compile(model)
    assert [detector.predict(row)[0] for row in X] == expected.tolist()
    assert integer_row_changes(model, X) == Tally((expected == "sick").sum(), 0, 0)


def test_xgboost_totals_match_bit_for_bit():
    estimator, X = fitted("xgboost default", 0)
    model = stumpc.convert(estimator)
    totals = reference.evaluate(model, X).score + model.rule.threshold
    np.testing.assert_array_equal(totals.astype(np.float32), margins(estimator, X))


def test_xgboost_threshold_is_where_its_sigmoid_passes_one_half():
    X, y = table(np.random.default_rng(0))
    estimator = xgb(learning_rate=0).fit(X, y)
    lowest = np.float32(stumpc.convert(estimator).rule.threshold)
    starts = np.array([np.nextafter(lowest, 0), lowest])
    assert estimator.predict(X[:2], base_margin=starts).tolist() == [0, 1]


@pytest.mark.parametrize("make", [Histogram, xgb, lgb, lambda: Gradient(n_estimators=2)])
def test_a_score_of_zero_gets_the_librarys_label(make):
    X, y = np.zeros((40, 1)), np.arange(40) % 2
    estimator = make().fit(X, y)
    assert not margins(estimator, X).any()
    assert_same(estimator, stumpc.convert(estimator), X)


def test_xgboost_early_stopping_follows_the_classifier_or_the_booster(tmp_path):
    rng = np.random.default_rng(0)
    estimator = xgb(n_estimators=99, early_stopping_rounds=4, num_parallel_tree=2, subsample=0.7)
    booster = estimator.fit(*table(rng), eval_set=[table(rng)], verbose=False).get_booster()
    assert estimator.best_iteration + 1 < booster.num_boosted_rounds()
    X, _ = table(rng)
    estimator.save_model(tmp_path / "classifier.json")
    booster.save_model(tmp_path / "booster.json")
    assert_same(estimator, stumpc.convert(estimator), X)
    assert_same(estimator, stumpc.read(tmp_path / "classifier.json"), X)
    for model in (stumpc.convert(booster), stumpc.read(tmp_path / "booster.json")):
        expected = booster.predict(DMatrix(X), output_margin=True)
        np.testing.assert_allclose(reference.evaluate(model, X).score, expected, atol=1e-6)


def test_lightgbm_early_stopping_and_files(tmp_path):
    rng = np.random.default_rng(0)
    (X, y), (other, truth) = table(rng), table(rng)
    stop = [early_stopping(4, verbose=False)]
    estimator = lgb(n_estimators=99).fit(X, y, eval_X=other, eval_y=truth, callbacks=stop)
    (tmp_path / "model.txt").write_text(estimator.booster_.model_to_string(), newline="\r\n")
    for model in (stumpc.convert(estimator.booster_), stumpc.read(tmp_path / "model.txt")):
        assert len(model.rule.terms) == estimator.best_iteration_ < 99
        assert_same(estimator, model, other)


def frame(rng, order):
    X, y = table(rng)
    colours = pd.Categorical(np.array(order)[np.nan_to_num(X[:, 4]).astype(int) % 2], order)
    sizes = pd.Categorical(X[:, 2].astype(int) * 10 + 40)
    grades = pd.Categorical(np.where(X[:, 1] > 0, "high", "low"), ["low", "high"], ordered=True)
    columns = {"mean radius": X[:, 0], "colour": colours, "b": X[:, 3], "size": sizes}
    return pd.DataFrame(columns | {"grade": grades}).mask(rng.random((len(X), 5)) < 0.05), y


@pytest.mark.parametrize(
    "make", [lambda: Histogram(max_iter=12), lambda: xgb(enable_categorical=True), lgb]
)
def test_data_frames_go_by_name_and_by_category(make):
    rng = np.random.default_rng(0)
    estimator = make().fit(*frame(rng, ["red", "blue"]))
    model, (X, _) = stumpc.convert(estimator), frame(rng, ["blue", "red"])
    assert {1, 3} <= {test.feature.index for test in rules.tests(model.rule)}
    assert_same(estimator, model, X)
    shuffled = as_samples(model.input, X[X.columns[::-1]].assign(note="text"))
    np.testing.assert_array_equal(shuffled, as_samples(model.input, X))
    with pytest.raises(Error, match="missing: 'colour'"):
        as_samples(model.input, X.drop(columns="colour"))


def test_files_are_read_without_their_libraries(tmp_path):
    X, y = table(np.random.default_rng(0))
    xgb().fit(X, y).save_model(tmp_path / "a.json")
    lgb().fit(X, y).booster_.save_model(tmp_path / "b.txt")
    script = (
        "import sys, stumpc; sys.modules.update(xgboost=None, lightgbm=None, sklearn=None);"
        "print(*(len(stumpc.read(name).rule.terms) for name in ('a.json', 'b.txt')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"12 12\n"


def test_a_tree_thousands_deep_needs_no_recursion():
    X = np.arange(3000.0)[:, None]
    estimator = Ada(DecisionTreeClassifier(), n_estimators=1).fit(X, np.arange(3000) % 2)
    assert estimator.estimators_[0].get_depth() > 2000
    assert_same(estimator, stumpc.convert(estimator), X)


def test_models_and_own_estimators_pass_through():
    model = stumpc.convert(fitted("ada", 0)[0])
    assert stumpc.convert(model) is stumpc.convert(SimpleNamespace(model_=model)) is model


@pytest.mark.parametrize(
    ("estimator", "classes", "cause"),
    [
        (ensemble.AdaBoostRegressor(n_estimators=2), 2, "AdaBoostRegressor is not supported"),
        (xgb(XGBRegressor, objective="binary:hinge"), 2, "a regressor with the objective"),
        (lgb(objective="huber"), 2, "a classifier with the objective huber"),
        (Ada(LogisticRegression(), n_estimators=2), 2, "AdaBoost of LogisticRegression"),
        (Gradient(n_estimators=2, init=LogisticRegression()), 2, "init=LogisticRegression"),
        (xgb(booster="gblinear"), 2, "gblinear"),
        (xgb(objective="binary:logitraw"), 2, "binary:logitraw"),
        (lgb(linear_tree=True), 2, "linear trees"),
        (ensemble.BaggingClassifier(), 2, "BaggingClassifier is not supported"),
        *((make(), 0, "not fitted") for make in (Ada, Gradient, Histogram, xgb, lgb)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_rest_is_refused_by_name(estimator, classes, cause):
    X, y = table(np.random.default_rng(0), 100, holes=False)
    if classes:
        estimator.fit(X, y + (classes - 2) * (X[:, 0] > 0))
    with pytest.raises(Error, match=cause):
        stumpc.convert(estimator)


def test_unsupported_and_damaged_files(tmp_path):
    X, y = table(np.random.default_rng(0))
    trees, text = xgb().fit(X, y).get_booster(), lgb().fit(X, y).booster_.model_to_string()
    document = trees.save_raw("json")
    faults = {
        "'binary:probit' is unknown": document.replace(b":logistic", b":probit"),
        "multi-label": xgb().fit(X, np.c_[y, y]).get_booster().save_raw("json"),
        "truncated UBJSON": trees.save_raw("ubj")[:900],
        "truncated JSON": document[:900],
        "loop": document.replace(b'"left_children":[1,', b'"left_children":[0,'),
        "child index": document.replace(b'"right_children":[2,', b'"right_children":[-2,'),
        "surrogate": document.replace(b'"feature_names":[]', rb'"feature_names":["\ud800"]'),
        "for every column": document.replace(b'"enc":[]', b'"enc":[{"values":[1]}]'),
        "'probit' is unknown": text.replace("binary sigmoid:1", "probit").encode(),
        "LightGBM model is truncated": text[:900].encode(),
        "'threshold' is missing": text.replace("\nthreshold=", "\nsplit_gain=").encode(),
        "column index": text.replace("split_feature=", "split_feature=9").encode(),
    }
    for cause, content in faults.items():
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(Error, match=f"model: .*{cause}"):
            stumpc.read(tmp_path / "model")


def test_write_takes_an_estimator_or_a_file(tmp_path):
    estimator = Ada(n_estimators=2).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    stumpc.write(estimator, tmp_path / "a.json")
    stumpc.write(tmp_path / "a.json", tmp_path / "b.json")
    assert stumpc.read(tmp_path / "b.json") == stumpc.convert(estimator)
    with pytest.raises(Error, match=r"stumpc\.read opens a file"):
        stumpc.convert(tmp_path / "a.json")
