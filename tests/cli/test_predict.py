import io

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import stumpc
from stumpc.model import Model, Sum, Window


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"mean radius": rng.normal(size=200), "area": rng.normal(size=200)})
    X["colour"] = pd.Categorical(rng.choice(["red", "blue"], 200))
    y = np.where(X["mean radius"] + (X["colour"] == "red") > 0.5, "=sick", "well")
    X.loc[::7, "area"] = np.nan
    estimator = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(X, y)
    path = tmp_path_factory.mktemp("predict") / "model.json"
    stumpc.write(stumpc.convert(estimator), path)
    return path, estimator, X


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_rows_get_the_librarys_answers(trained, tmp_path, command, style):
    path, estimator, X = trained
    X[X.columns[::-1]].assign(note="text").to_csv(tmp_path / "rows.csv", **style)
    status, out, _ = command("predict", path, "rows.csv")
    assert status == 0
    printed = pd.read_csv(io.StringIO(out))
    assert list(printed.label) == [label.replace("=", "'=") for label in estimator.predict(X)]
    np.testing.assert_allclose(printed.probability, estimator.predict_proba(X)[:, 1])
    np.testing.assert_allclose(printed.score, estimator.predict(X, raw_score=True))


def test_a_saved_library_and_a_warm_start_parse_no_model(trained, tmp_path, command, monkeypatch):
    path, _, X = trained
    X.to_csv(tmp_path / "rows.csv")
    expected = command("predict", path, "rows.csv")
    stumpc.compile(path).save("model.so")
    monkeypatch.delattr("stumpc.formats.models.read")
    assert len(expected.out.splitlines()) == 1 + len(X)
    assert [command("predict", model, "rows.csv") for model in (path, "model.so")] == [expected] * 2


def test_a_header_alone_gives_a_header_alone(trained, tmp_path, command):
    (tmp_path / "rows.csv").write_text("mean radius,area,colour\n")
    assert command("predict", trained[0], "rows.csv") == (0, "label,probability,score\n", "")


def test_mistakes_get_one_line(trained, tmp_path, command):
    rows, window = tmp_path / "rows.csv", tmp_path / "window.json"
    rows.write_text("mean radius,colour\n1,red\n")
    assert (
        command("predict", trained[0], rows).status == f"stumpc: {rows}: column is missing: 'area'"
    )
    stumpc.write(Model(Window(8, 8), Sum(())), window)
    assert "window.json: this model takes images" in command("predict", window, rows).status


@pytest.mark.parametrize(
    ("estimator", "target", "headings", "fact"),
    [
        (RandomForestClassifier(3), [0, 1], "label probability score", "identity link"),
        (
            LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1),
            ["a", "b", "c"],
            "label probability_a probability_b probability_c",
            "softmax link",
        ),
        (RandomForestRegressor(3), [1.5, 2.5], "value", "1 output"),
        (RandomForestRegressor(3), [[1, 2], [5, 3]], "value_1 value_2", "2 outputs"),
    ],
    ids=["forest", "classes", "value", "values"],
)
def test_each_kind_of_model_has_its_columns(estimator, target, headings, fact, tmp_path, command):
    X = np.random.default_rng(0).random((120, 2))
    estimator.fit(X, np.array(target)[(X[:, 0] * len(target)).astype(int)])
    stumpc.write(estimator, tmp_path / "model.json")
    pd.DataFrame(X, columns=["x", "y"]).to_csv(tmp_path / "rows.csv", index=False)
    printed = pd.read_csv(io.StringIO(command("predict", "model.json", "rows.csv")[1]))
    assert list(printed) == headings.split()
    if "label" in printed:
        assert printed.label.tolist() == estimator.predict(X).tolist()
        chances = printed.filter(like="probability")
        np.testing.assert_allclose(chances, estimator.predict_proba(X)[:, -chances.shape[1] :])
    else:
        np.testing.assert_allclose(printed.squeeze(), estimator.predict(X))
    assert fact in command("info", "model.json")[1]
    check = "--shape", "integer", "--check", "rows.csv"
    assert "on 120 rows" in command("export", "model.json", "-o", "out", *check)[1]
