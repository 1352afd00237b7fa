"""Each printed answer belongs to one row of the file, in order."""

import csv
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


IDS = ["+44 20 7946 0958", "+1 (555) 010-0199", "-AbX9_tQ", "@bob", "007", "1E5", "NA", "A1  ", ""]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("blank_line", ["", "\n"])
def test_identifiers_are_kept_as_they_are(trained, command, separator, blank_line):
    lines = [separator.join([each, "1", "2", "3"]) + "\n" + blank_line for each in IDS]
    Path("rows.csv").write_text(separator.join(["ID", "a", "b", "c\n"]) + "".join(lines))
    for name in ("id", "1"):
        _, out, err = command("predict", trained[0], "rows.csv", "--keep", name)
        assert [row["ID"] for row in csv.DictReader(io.StringIO(out))] == IDS and not err


@pytest.mark.parametrize("cell", ["=A1", "@SUM(1)", "-2+3", "+cmd|' /C calc'!A0", "\t=1"])
def test_a_formula_stays_text_and_the_change_is_named(trained, command, cell):
    Path("rows.csv").write_text(f"id,a,b,c\nx,1,2,3\n{cell},1,2,3\n")
    _, out, err = command("predict", trained[0], "rows.csv", "--keep", "id")
    assert out.splitlines()[2].startswith(f"'{cell},") and "column 'id'" in err


def test_a_kept_column_shares_no_heading_with_an_answer(trained, command):
    answers = printed(command, trained[0], b"a,b,c,label\n1,2,3,mine\n", "--keep", "label")
    assert (answers.label[0], answers.predicted_label[0]) == ("mine", True)
