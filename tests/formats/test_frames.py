"""Each library's estimators on random data frames, and on the options that they may gain."""

import json
import sys
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import stumpc
from stumpc import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.tables.rows import read_rows
from stumpc.model import Threshold, reference

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = 240
XGBOOST = tuple(map(int, xgboost.__version__.split(".")[:2]))
TREES_TAKE_CATEGORIES = "categorical_features" in DecisionTreeClassifier().get_params()
VALUES = {
    "words": ["red", "green", "blue", "teal"],
    "accents": ["Köln", "São Paulo", "Bonn"],
    "grades": [1, 2, 3, 4, 5],
    "zip codes": [10001, 60601, 94103, 98101],
    "offsets": [-3, 0, 7],
    "flags": [0, 1],
    "codes": [0, 1, 2],
    "times": [1_700_000_000 + 37 * step for step in range(9)],
}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def lgb(**options):
    small = {"min_data_per_group": 3, "min_child_samples": 5, "cat_smooth": 1}
    return LGBMClassifier(
        n_estimators=6, learning_rate=0.5, n_jobs=1, verbose=-1, **small, **options
    )


def xgb():
    return xgboost.XGBClassifier(n_estimators=6, n_jobs=1, enable_categorical=True)


MAKERS = {
    "lightgbm": lgb,
    "xgboost": xgb,
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=6, learning_rate=0.5),
    "gradient": lambda: ensemble.GradientBoostingClassifier(n_estimators=6, learning_rate=0.5),
    "ada": lambda: ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=5),
}
FORESTS = {
    "forest": lambda: ensemble.RandomForestClassifier(5, random_state=0),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(5, random_state=0),
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostClassifier(
        6, 0.5, 3, thread_count=1, silent=True, allow_writing_files=False
    ),
}
TAKE_TEXT = "lightgbm", "xgboost", "histogram"


def as_regressor(classifier):
    kind, options = type(classifier), classifier.get_params(deep=False)
    module = sys.modules[kind.__module__]
    regressor = getattr(module, kind.__name__.replace("Classifier", "Regressor"))
    own = ("loss", "criterion", "objective", "class_weight", "max_features")
    return regressor(**{key: value for key, value in options.items() if key not in own})


def random_column(rng, rich):
    """Training and test rows. The test rows' categories come in another order."""
    kinds = [kind for kind in VALUES if rich or not isinstance(VALUES[kind][0], str)]
    values = VALUES[rng.choice(kinds)]
    picks = rng.integers(len(values) - (len(values) > 3) * rng.integers(2), size=2 * ROWS)
    column, effect = pd.Series(np.array(values)[picks]), rng.normal(size=len(values))[picks]
    form = "category" if isinstance(values[0], str) else rng.choice(
        ["category", "category", "int64", "Int64", "float32", "normal"]
    )  # fmt: skip
    if form == "normal":
        column = pd.Series(effect + rng.normal(size=2 * ROWS))
    elif form == "category":
        column = column.astype(pd.CategoricalDtype(values, ordered=rng.random() < 0.4))
    else:
        column = column.astype(form)
    if rich and rng.random() < 0.5:
        column = column.mask(rng.random(2 * ROWS) < 0.1)
    test = column[ROWS:]
    if form == "category":
        test = test.cat.reorder_categories(rng.permutation(values).tolist())
    return column[:ROWS], test, effect[:ROWS]


def random_frames(rng, rich):
    train, test, effects = zip(*(random_column(rng, rich) for _ in range(4)), strict=True)
    names, signal = ["a", "b c", "größe", "d"], sum(effects)
    frames = (pd.concat(part, axis=1, keys=names) for part in (train, test))
    return *frames, signal


def labels(model, X):
    """Or a regressor's values."""
    if not isinstance(model.head, Threshold):
        scores, _ = reference.add_up(model, as_samples(model.input, X))
        if model.head.labels:
            return np.array(model.head.labels)[scores.argmax(1)].tolist()
        return pytest.approx(scores[:, 0].tolist(), rel=1e-6, abs=1e-6)
    accepted = reference.evaluate(model, as_samples(model.input, X)).accepted
    return np.array(model.head.labels)[accepted.astype(int)].tolist()


def forms(X, model, path):
    """Ways to pass the same rows: those that keep pandas' types, and those that hold values."""
    X = X[X.columns[::-1]].assign(note="text")
    yield True, lambda: X
    if model.input.takes_codes and "category" in map(str, X.dtypes):
        return
    X.to_csv(path, index=False, float_format="%.17g")
    yield False, lambda: read_rows(path, model.input)
    yield False, lambda: pa.Table.from_pandas(X)
    yield False, lambda: X.astype(object)
    yield False, lambda: X.to_dict("records")
    yield False, lambda: X.to_records(index=False)


@pytest.mark.parametrize(
    ("name", "seed"), [*product(MAKERS, range(16)), *product(FORESTS, range(2, 8))]
)
def test_random_frames_get_the_librarys_labels_or_a_refusal(name, seed, tmp_path):
    rng = np.random.default_rng([seed, len(name)])
    train, test, signal = random_frames(rng, rich=name in TAKE_TEXT)
    classes = (2, 2, 3, 0)[seed // 2 % 4]
    y = np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))
    whole = [column for column in train if str(train[column].dtype) in ("int64", "Int64")]
    whole = [column for column in whole if 0 <= train[column].min() <= train[column].max() < 1e6]
    estimator, options = (MAKERS | FORESTS)[name](), {}
    if name == "catboost":  # its categorical columns are refused
        train, test = train.astype(float), test.astype(float)
    if not classes:
        estimator, y = (
            (estimator, signal > 0) if name == "ada" else (as_regressor(estimator), signal)
        )
    if seed % 2 and whole and name == "lightgbm":
        options["categorical_feature"] = whole
    if seed % 2 and whole and name == "ada" and TREES_TAKE_CATEGORIES and classes < 3:
        estimator.set_params(estimator__categorical_features=list(map(list(train).index, whole)))
    if seed % 2 and whole and name in ("tree", "forest") and TREES_TAKE_CATEGORIES and classes < 3:
        estimator.set_params(categorical_features=whole)
    estimator.fit(train, y, **options)
    if name == "xgboost" and (3, 1) <= XGBOOST < (3, 4) and "Köln" in train.to_numpy(str):
        with pytest.raises(Error, match="not ASCII"):
            stumpc.convert(estimator)
        return
    expected = estimator.predict(test).ravel().tolist()
    assert len(set(expected)) >= 2
    stumpc.write(estimator, tmp_path / "model.json")
    model = stumpc.read(tmp_path / "model.json")
    for typed, rows in forms(test, model, tmp_path / "rows.csv"):
        try:
            assert labels(model, rows()) == expected
        except Error as error:
            assert not typed and model.input.unplaced and "which columns" in str(error)


@pytest.mark.parametrize("name", MAKERS)
def test_integers_are_rounded_as_the_library_rounds_them(name):
    X = 2**30 + np.random.default_rng(0).integers(2000, size=(400, 1))
    for train in (X, X.astype(float)):
        estimator = MAKERS[name]().fit(train, X[:, 0] // 300 % 2)
        model = stumpc.convert(estimator)
        for rows in (X, X.astype(np.uint32), X.tolist(), X.astype(float), pd.DataFrame(X)):
            assert labels(model, rows) == estimator.predict(rows).tolist()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "histogram"])
def test_categories_too_large_for_a_table_of_bits(name):
    rng, values = np.random.default_rng(0), np.array([0, 1, 501, 70_000, 70_001, 94_103, 98_101])
    X = rng.choice([*values, np.nan], (600, 1))
    estimator = {
        "lightgbm": lgb(cat_column=[0], max_cat_to_onehot=1),
        "xgboost": xgb().set_params(feature_types=["c"]),
        "histogram": MAKERS["histogram"]().set_params(categorical_features=[0]),
    }[name].fit(X, np.isin(X[:, 0], [0, 70_000, 70_001, 98_101]) ^ (rng.random(600) < 0.1))
    X = np.append(values + np.c_[[-1, -0.5, 0, 0.5, 1]], np.nan)[:, None]
    detector = stumpc.compile(estimator)
    np.testing.assert_allclose(detector.predict_proba(X), estimator.predict_proba(X), atol=1e-6)


def test_a_csv_file_shows_which_column_had_ordered_categories(tmp_path):
    rng = np.random.default_rng(0)
    age = pd.cut(rng.uniform(0, 90, 300), 3, labels=["young", "mid", "old"])
    X = pd.DataFrame({"male": rng.integers(2, size=300), "age": age})
    estimator = lgb().fit(X, (X.male == 1) ^ (X.age == "old"))
    model = stumpc.convert(estimator)
    assert model.input.unplaced
    for rows in (X, X[:1], X[:5].assign(age=pd.Categorical([None] * 5, age.categories))):
        rows.to_csv(tmp_path / "rows.csv", index=False, header=False)
        found = read_rows(tmp_path / "rows.csv", model.input)
        assert labels(model, found) == estimator.predict(rows).tolist()


def test_a_model_of_arrays_takes_a_frames_codes_as_its_library_does():
    X = np.random.default_rng(0).integers(3, size=(300, 1))
    frame = pd.DataFrame({0: pd.Categorical.from_codes(X[:, 0], [1, 2, 0])})
    for estimator in (lgb().fit(X, X[:, 0] == 1), xgb().fit(X, X[:, 0] == 1)):
        expected = estimator.predict(frame).tolist()
        assert labels(stumpc.convert(estimator), frame) == expected == (X[:, 0] == 1).tolist()


def fitted(name):
    X = np.random.default_rng(0).normal(size=(60, 2))
    return MAKERS[name]().fit(X, X[:, 0] > 0)


@pytest.mark.parametrize("name", MAKERS)
def test_a_new_option_is_refused_once_it_is_used(name):
    estimator = fitted(name)
    options = estimator.get_params(deep=False)
    estimator.get_params = lambda deep=True: options | {"cutoff": None}
    stumpc.convert(estimator)
    estimator.get_params = lambda deep=True: options | {"cutoff": 0.7}
    with pytest.raises(Error, match="option 'cutoff' is unknown"):
        stumpc.convert(estimator)


def test_other_ways_to_predict_are_refused():
    with pytest.raises(Error, match="'pred_early_stop'"):
        stumpc.convert(fitted("lightgbm").set_params(pred_early_stop=True))
    estimator = fitted("ada")
    estimator.__class__ = type("Strict", (type(estimator),), {"predict": None, "__module__": "my"})
    with pytest.raises(Error, match="Strict has a predict of its own"):
        stumpc.convert(estimator)


def test_what_a_later_release_may_write_is_refused_by_name(tmp_path):
    text = fitted("lightgbm").booster_.model_to_string()
    document = fitted("xgboost").get_booster().save_raw("json").decode()
    for cause, content in {
        "'v5'": text.replace("version=v4", "version=v5"),
        "'offset'": text.replace("label_index", "offset"),
        "'leaf_scale'": text.replace("shrinkage=", "leaf_scale="),
        "'shift'": text.replace("sigmoid:1", "sigmoid:1 shift:2"),
        "decision_type": text.replace("decision_type=", "decision_type=1"),
        "'leaf_slopes'": document.replace("base_weights", "leaf_slopes"),
        "'temperature'": document.replace("scale_pos_weight", "temperature"),
        "split_type": document.replace('"split_type":[0', '"split_type":[2'),
        "XGBoost 4": json.dumps(json.loads(document) | {"version": [4, 0, 0]}),
    }.items():
        (tmp_path / "model").write_text(content)
        with pytest.raises(Error, match=f"{cause} .*unknown to this stumpc"):
            stumpc.read(tmp_path / "model")
