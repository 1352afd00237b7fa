"""Each printed answer belongs to one row of the file, in order."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import stumpc

ROWS = np.array([[0.5, -1.5, 2], [np.nan, np.nan, np.nan], [-2, 0.25, 1], [1, 1, -3]])
BODY = "0.5,-1.5,2\n,,\n-2,0.25,1\n1,1,-3\n"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    X = np.random.default_rng(0).normal(size=(300, 3))
    estimator = HistGradientBoostingClassifier(max_iter=8).fit(X, X @ [1, 2, 1] > 0)
    path = tmp_path_factory.mktemp("rows") / "model.json"
    stumpc.write(stumpc.convert(estimator), path)
    return path, estimator


def printed(command, model, content, *options):
    Path("rows.csv").write_bytes(content)
    status, out, _ = command("predict", model, "rows.csv", *options)
    assert status == 0
    return pd.read_csv(io.StringIO(out))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "above",
    ["", "größe,b,c\n", "Müller's report,,\n,,\n", "Müller's report,,\n,,\n\na,b,c\n", "0,1,2\n"],
)
def test_no_row_is_added_dropped_or_shifted(trained, command, above, encoding):
    answers = printed(command, trained[0], (above + BODY + ",,\n\n").encode(encoding))
    np.testing.assert_allclose(answers.score, trained[1].decision_function(ROWS))


def test_a_first_row_of_missing_values_is_a_sample(trained, command):
    answers = printed(command, trained[0], f",,\n{BODY}".encode())
    np.testing.assert_allclose(answers.score, trained[1].decision_function(ROWS[[1, 0, 1, 2, 3]]))


def test_a_kept_column_stands_beside_its_answer(trained, command):
    text = 'id,a,b,c\n"Zoë, B",0.5,-1.5,2\n=1+1,-2,0.25,1\n'
    answers = printed(command, trained[0], text.encode("cp1252"), "--keep", "id")
    assert list(answers.id) == ["Zoë, B", "'=1+1"]
    np.testing.assert_allclose(answers.score, trained[1].decision_function(ROWS[[0, 2]]))


def test_a_first_row_that_could_be_years_is_not_guessed(trained, tmp_path, command):
    content = f"2019,2020,2021\n{BODY}".encode()
    (tmp_path / "rows.csv").write_bytes(content)
    assert "--header or --no-header" in command("predict", trained[0], "rows.csv").status
    assert len(printed(command, trained[0], content, "--header")) == 4
    assert len(printed(command, trained[0], content, "--no-header")) == 5
