"""What other libraries mean by None and by a dropped column, and files that are not models."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import stumpc
from stumpc.formats.arrays import as_samples
from stumpc.formats.tables.rows import read_rows
from stumpc.model import reference

pytestmark = pytest.mark.filterwarnings("ignore")


def scores(model, rows):
    return reference.evaluate(model, as_samples(model.input, rows)).score


@pytest.mark.parametrize(
    ("values", "unknown"),
    [(["b", None, "None", "a"], "z"), ([30, None, 1, 5], 2), ([True, None, False], np.nan)],
)
def test_none_is_a_category_of_its_own(values, unknown, tmp_path):
    def frame(cells):
        return pd.DataFrame(
            {"x": np.arange(len(cells)) % 7, "town": pd.Series(cells, dtype=object)}
        )

    X = frame(values * 40)
    booster = HistGradientBoostingClassifier(max_iter=3, categorical_features=["town"])
    stumpc.write(booster.fit(X, X.town.isna()), tmp_path / "model.json")
    model, odd = stumpc.read(tmp_path / "model.json"), frame([None, np.nan, unknown])
    expected = booster.decision_function(odd)
    assert expected[0] > expected[1]
    np.testing.assert_allclose(scores(model, odd), expected)
    X.to_csv(tmp_path / "rows.csv", index=False)
    from_file = read_rows(tmp_path / "rows.csv", model.input)
    for rows in (X, X.to_numpy(), X.to_dict("records"), from_file):
        np.testing.assert_allclose(scores(model, rows), booster.decision_function(X))


def test_a_null_in_arrow_text_is_none():
    X = pd.DataFrame({"town": pd.Series(["a", None, "b"] * 40, dtype=object)})
    booster = HistGradientBoostingClassifier(max_iter=3, categorical_features=[0])
    model = stumpc.convert(booster.fit(X, X.town.isna()))
    np.testing.assert_allclose(scores(model, pa.table(X)), booster.decision_function(X))


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("unused", ["a", "bd", "e", "ace"])
def test_catboosts_dropped_columns_keep_their_places(unused, named, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5)), columns=list("abcde"))
    read = X.drop(columns=list(unused))
    booster = pytest.importorskip("catboost").CatBoostClassifier(
        12, depth=3, verbose=0, thread_count=1, allow_writing_files=False
    )
    X[list(unused)] = 1.0
    rows = X if named else X.to_numpy()
    booster.fit(rows, read.sum(axis=1) > 0).drop_unused_features()
    expected, models = booster.predict(rows, "RawFormulaVal"), [stumpc.convert(booster)]
    assert models[0].input.count == 5
    for kind in ("cbm", "json"):
        booster.save_model(tmp_path / f"model.{kind}", kind)
        models.append(stumpc.read(tmp_path / f"model.{kind}"))
    X.to_csv(tmp_path / "rows.csv", index=False)
    for model in models:
        forms = [X, X.to_numpy()]
        if named:
            forms += [read.iloc[:, ::-1], X.assign(**dict.fromkeys(unused, "text"))]
        if named or model.input.dropped:
            forms.append(read_rows(tmp_path / "rows.csv", model.input))
        for form in forms:
            totals = reference.add_up(model, as_samples(model.input, form))[0]
            np.testing.assert_allclose(totals[:, 1], expected, atol=1e-9)
        with pytest.raises(stumpc.Error, match=r"takes \d columns"):
            as_samples(model.input, read.to_numpy()[:, 1:])


def zipped(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, "")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("m.onnx", b"\x08\x06\x12\x07pytorch", "ONNX"),
        ("m", b"\x08\x0a\x12\x08skl2onnx", "ONNX"),
        ("m", pickle.dumps([]), "pickle"),
        ("m.pkl", pickle.dumps([], 0), "pickle"),
        ("m.joblib.gz", gzip.compress(b"x\x9c"), "pickle"),
        ("m", zipped("archive/data.pkl"), "PyTorch"),
        ("m.PT", pickle.dumps([]), "PyTorch"),
        ("m", b"<\0\0\0TFL3", "TensorFlow Lite"),
        ("m", b"\x89HDF\r\n", "Keras"),
        ("m.safetensors", b"{\1\0\0\0\0\0\0{}", "weights"),
        ("m.zip", zipped("m.json"), "zip archive"),
        ("m.json", "{}".encode("utf-16"), "UTF-16"),
        ("m.csv", b"a,b\n", "not a model file from .* CatBoost$"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_named_for_what_it_is(name, content, said, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(stumpc.Error, match=f"this .*{said}"):
        stumpc.read(tmp_path / name)
