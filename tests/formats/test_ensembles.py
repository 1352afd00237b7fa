"""Models of many classes, regressors and forests against their own libraries, on every edge."""

import json

import numpy as np
import pytest
import xgboost
from lightgbm import LGBMRanker, LGBMRegressor
from sklearn import ensemble, tree
from xgboost import XGBRegressor, XGBRFClassifier

import stumpc
from stumpc import Error
from stumpc.formats.arrays import as_samples
from stumpc.model import Ensemble, Model, Sum, Threshold, reference
from stumpc.model.heads import linked
from tests.formats.test_convert import (
    CATEGORICAL,
    Ada,
    Gradient,
    Histogram,
    edge_rows,
    lgb,
    one_thread,  # noqa: F401
    table,
    xgb,
)

pytestmark = pytest.mark.filterwarnings("ignore")
WORDS = np.array(["ant", "bee", "cat", "dog"])


def cat(kind="Classifier", **options):
    usual = {"iterations": 8, "depth": 4, "learning_rate": 0.3, "thread_count": 1}
    maker = getattr(pytest.importorskip("catboost"), f"CatBoost{kind}")
    return maker(**usual | options, silent=True, allow_writing_files=False)


def each(name, maker, option, values, *arguments, **options):
    return {
        f"{name} {value}": lambda value=value: maker(*arguments, **{option: value}, **options)
        for value in values.split()
    }


CLASSIFIERS = {
    "ada": lambda: Ada(tree.DecisionTreeClassifier(max_depth=2), n_estimators=9),
    "gradient": lambda: Gradient(n_estimators=4),
    "histogram": lambda: Histogram(max_iter=4, categorical_features=[4]),
    "forest": lambda: ensemble.RandomForestClassifier(6),
    "forest of mixed leaves": lambda: ensemble.RandomForestClassifier(
        6, min_samples_leaf=3, class_weight="balanced"
    ),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(6),
    "tree": tree.DecisionTreeClassifier,
    "extra tree": tree.ExtraTreeClassifier,
    "tree of no splits": lambda: tree.DecisionTreeClassifier(min_samples_split=1000),
    "xgboost": lambda: xgb(n_estimators=5, **CATEGORICAL),
    "xgboost softmax": lambda: xgb(objective="multi:softmax", tree_method="exact", gamma=3),
    "xgboost dart": lambda: xgb(n_estimators=5, booster="dart", rate_drop=0.3, missing=0.0),
    "xgboost forest": lambda: xgb(XGBRFClassifier, n_estimators=3),
    "xgboost vectors": lambda: xgb(multi_strategy="multi_output_tree"),
    "lightgbm": lambda: lgb(n_estimators=5, cat_column=[4]),
    "lightgbm each against the rest": lambda: lgb(objective="multiclassova", sigmoid=0.7),
    "lightgbm forest": lambda: lgb(boosting_type="rf", subsample=0.6, subsample_freq=1),
    "lightgbm zero is missing": lambda: lgb(n_estimators=5, zero_as_missing=True),
    "lightgbm no splits": lambda: lgb(min_child_samples=1000),
    "catboost": cat,
    "catboost each against the rest": lambda: cat(objective="MultiClassOneVsAll", nan_mode="Max"),
    **each("catboost", cat, "grow_policy", "Depthwise Lossguide"),
}
TWO_CLASSES = {
    "forest of two": lambda: ensemble.RandomForestClassifier(6),
    "xgboost of two": lambda: xgb(objective="reg:logistic"),
    "lightgbm of two": lambda: lgb(objective="multiclass", num_class=2),
    "catboost of two": cat,
    "catboost of two, by leaf": lambda: cat(grow_policy="Lossguide", nan_mode="Max"),
}
REGRESSORS = {
    **each(
        "gradient", ensemble.GradientBoostingRegressor, "loss",
        "squared_error absolute_error huber quantile", n_estimators=4,
    ),
    **each(
        "histogram", ensemble.HistGradientBoostingRegressor, "loss",
        "squared_error absolute_error poisson gamma quantile", max_iter=4, quantile=0.7,
    ),
    "forest regressor": lambda: ensemble.RandomForestRegressor(4),
    "extra trees regressor": lambda: ensemble.ExtraTreesRegressor(4),
    "tree regressor": tree.DecisionTreeRegressor,
    **each(
        "xgboost", xgb, "objective",
        """reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror reg:logistic
        reg:gamma reg:tweedie count:poisson survival:cox binary:logistic binary:logitraw""",
        XGBRegressor, n_estimators=4,
    ),
    "xgboost quantiles": lambda: xgb(
        XGBRegressor, objective="reg:quantileerror", quantile_alpha=[0.45, 0.5, 0.55]
    ),
    **each(
        "lightgbm", lgb, "objective",
        """regression regression_l1 huber fair quantile mape poisson gamma tweedie cross_entropy
        cross_entropy_lambda""",
        LGBMRegressor, n_estimators=4,
    ),
    "lightgbm roots": lambda: lgb(LGBMRegressor, reg_sqrt=True),
    "lightgbm own loss": lambda: lgb(LGBMRegressor, objective=lambda y, at: (at - y, y * 0 + 1)),
    "lightgbm mean": lambda: lgb(LGBMRegressor, boosting_type="rf", colsample_bytree=0.6),
    **each(
        "catboost", cat, "loss_function",
        "RMSE MAE Poisson Tweedie:variance_power=1.5 MultiQuantile:alpha=0.2,0.8", "Regressor",
    ),
    "catboost by level": lambda: cat("Regressor", grow_policy="Depthwise"),
    "catboost of no depth": lambda: cat("Regressor", depth=0),
}  # fmt: skip
MANY_VALUES = {
    "forest of values": lambda: ensemble.RandomForestRegressor(4),
    "xgboost of values": lambda: xgb(XGBRegressor),
    "xgboost of vectors": lambda: xgb(XGBRegressor, multi_strategy="multi_output_tree"),
    "catboost of values": lambda: cat("Regressor", loss_function="MultiRMSE"),
}
ESTIMATORS = CLASSIFIERS | TWO_CLASSES | REGRESSORS | MANY_VALUES


def fitted(name, seed=0):
    """An estimator, and rows on its edges that it accepts."""
    rng, holes = np.random.default_rng(seed), not name.startswith(("ada", "gradient"))
    X, y = table(rng, 250, holes)
    classes = y + 2 * (np.nan_to_num(X[:, 0]) + X[:, 2] > 0) * (name in CLASSIFIERS)
    value = 1 / (1 + np.exp(-y - X[:, 2] / 2 + np.nan_to_num(X[:, 1])))
    targets = classes if "xgboost" in name else WORDS[classes]
    if name in REGRESSORS | MANY_VALUES:
        targets = value if name in REGRESSORS else np.c_[value, y]
    estimator = ESTIMATORS[name]().set_params(random_state=seed).fit(X, targets)
    model = stumpc.convert(estimator)
    rule = Sum(model.rule.graphs()) if isinstance(model.rule, Ensemble) else model.rule
    X = edge_rows(rng, Model(model.input, rule), holes)[:1000]
    return estimator, X if name.startswith(("xgb", "light", "cat")) else np.clip(X, -1e30, 1e30)


def answers(model, X):
    """The labels, and the chances or the values."""
    rows = as_samples(model.input, X)
    if isinstance(model.head, Threshold):
        accepted, score, _ = reference.evaluate(model, rows)
        chance = 1 / (1 + np.exp(-score))
        return np.take(model.head.labels, accepted.astype(int)), np.c_[1 - chance, chance]
    scores, _ = reference.add_up(model, rows)
    labels = np.take(model.head.labels, scores.argmax(1)) if model.head.labels else None
    return labels, linked(model.head, scores)


def assert_same(estimator, labels, results, X):
    expected, rounding = estimator.predict(X), 2e-6 if "XGB" in repr(estimator) else 1e-12
    if hasattr(estimator, "predict_proba"):
        np.testing.assert_array_equal(labels, expected.ravel())
        expected = estimator.predict_proba(X)
    np.testing.assert_allclose(results.reshape(expected.shape), expected, rounding, rounding)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_answers_are_the_librarys(name):
    estimator, X = fitted(name, seed=len(name))
    assert_same(estimator, *answers(stumpc.convert(estimator), X), X)


@pytest.mark.parametrize("name", ["ada", "forest", "lightgbm", "catboost", "xgboost reg:gamma"])
def test_compiled_answers_are_the_librarys(name):
    estimator, X = fitted(name)
    detector = stumpc.compile(estimator)
    results = detector.predict_proba(X) if name in CLASSIFIERS else detector.predict(X)
    assert_same(estimator, detector.predict(X), results, X)
    if name == "ada":
        np.testing.assert_allclose(detector.decision_function(X), estimator.decision_function(X))


FILES = "xgboost", "xgboost vectors", "xgboost reg:gamma", "xgboost binary:logistic"


@pytest.mark.parametrize("name", [*FILES, *(name for name in ESTIMATORS if "catboost" in name)])
def test_each_kind_of_file_holds_the_same_model(name, tmp_path):
    estimator, X = fitted(name)
    for kind in ("json", "ubj") if "xgboost" in name else ("json", "cbm"):
        options = {} if "xgboost" in name else {"format": kind}
        estimator.save_model(path := str(tmp_path / f"model.{kind}"), **options)
        assert_same(estimator, *answers(stumpc.read(path), X), X)


@pytest.mark.parametrize("name", ["lightgbm", "lightgbm forest", "lightgbm cross_entropy_lambda"])
def test_a_lightgbm_file_gives_its_boosters_answers(name, tmp_path):
    estimator, X = fitted(name)
    estimator.booster_.save_model(tmp_path / "model.txt")
    expected, (_, found) = (
        estimator.booster_.predict(X),
        answers(stumpc.read(tmp_path / "model.txt"), X),
    )
    np.testing.assert_allclose(found.reshape(expected.shape), expected, 1e-12)


def test_rankers_and_survival_times():
    X, y = table(np.random.default_rng(0))
    for ranker in (lgb(LGBMRanker), xgb(xgboost.XGBRanker)):
        ranker.fit(X, y, group=[20] * 20)
        assert_same(ranker, *answers(stumpc.convert(ranker), X), X)
    times = xgboost.DMatrix(X, label_lower_bound=y + 1.0, label_upper_bound=y + 3.0)
    booster = xgboost.train({"objective": "survival:aft", "nthread": 1}, times, 4)
    _, found = answers(stumpc.convert(booster), X)
    np.testing.assert_allclose(found[:, 0], booster.predict(times), 1e-6)


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_many_classes_stop_at_the_best_round(strategy):
    (X, y), (other, truth) = (table(np.random.default_rng(seed)) for seed in (0, 1))
    estimator = xgb(n_estimators=99, early_stopping_rounds=2, multi_strategy=strategy)
    estimator.fit(
        X, y + (X[:, 2] > 1), eval_set=[(other, truth + (other[:, 2] > 1))], verbose=False
    )
    assert estimator.best_iteration < 90
    assert_same(estimator, *answers(stumpc.convert(estimator), other), other)


def test_nodes_may_come_in_any_order(tmp_path):
    estimator, X = fitted("xgboost reg:squarederror")
    document = json.loads(estimator.get_booster().save_raw("json"))
    for stored in document["learner"]["gradient_booster"]["model"]["trees"]:
        count = len(stored["parents"])
        for key in ("left_children", "right_children"):
            stored[key] = [child if child < 0 else count - child for child in stored[key]]
        for key in (
            "left_children",
            "right_children",
            "default_left",
            "split_indices",
            "split_conditions",
        ):
            stored[key][1:] = stored[key][:0:-1]
    (tmp_path / "model.json").write_text(json.dumps(document))
    assert_same(estimator, *answers(stumpc.read(tmp_path / "model.json"), X), X)


def test_catboosts_scale_bias_and_labels():
    X, y = table(np.random.default_rng(0))
    for labels in (y > 0, y * 2.5, y * 3 - 1, np.take([7, 3, 40], y + (X[:, 2] > 1))):
        estimator = cat().fit(X, labels)
        estimator.set_scale_and_bias(
            0.5, (np.array(estimator.get_scale_and_bias()[1]) + 0.1).tolist()
        )
        found, chances = answers(stumpc.convert(estimator), X)
        assert found.dtype == labels.dtype
        assert_same(estimator, found, chances, X)


def test_the_rest_is_refused_by_name(tmp_path):
    X, y = table(np.random.default_rng(0), 100, holes=False)
    strict = cat().fit(X, y)
    strict.set_probability_threshold(0.7)
    for cause, estimator in {
        "several outputs": ensemble.RandomForestClassifier(2).fit(X, np.c_[y, y]),
        "one-class": tree.DecisionTreeClassifier().fit(X, y * 0),
        "IsolationForest is not": ensemble.IsolationForest(n_estimators=2).fit(X),
        "categorical columns": cat(cat_features=[4]).fit(X.astype(int), y),
        "MultiLogloss": cat(loss_function="MultiLogloss").fit(X, np.c_[y, 1 - y]),
        "RMSEWithUncertainty": cat("Regressor", loss_function="RMSEWithUncertainty").fit(X, y),
        "classes_count": cat(classes_count=5).fit(X, y + (X[:, 0] > 0)),
        "probability threshold": strict,
        "not fitted": cat(),
    }.items():
        with pytest.raises(Error, match=cause):
            stumpc.convert(estimator)
    strict.save_model(str(tmp_path / "model.cbm"))
    (tmp_path / "cut.cbm").write_bytes((tmp_path / "model.cbm").read_bytes()[:3000])
    with pytest.raises(Error, match="damaged CatBoost model"):
        stumpc.read(tmp_path / "cut.cbm")
