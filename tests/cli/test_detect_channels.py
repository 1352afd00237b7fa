"""The command line with a model that has classes, angles, chances and landmarks."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from tests.cell_models import picture
from tests.compiler.exports import model_of


@pytest.fixture
def files(tmp_path):
    stumpc.write(model_of("channels"), tmp_path / "pets.json")
    Image.fromarray(picture()).save(tmp_path / "a.png")
    Image.fromarray(picture()[..., 0]).save(tmp_path / "grey.png")
    return tmp_path


def test_records_hold_what_python_finds(files):
    detector = interpret(model_of("channels"))
    found = detector.detect(picture(), max_angle=90)
    inputs = [files / "a.png", files / "grey.png"]
    batch = stumpc.detect_many(detector, inputs, max_angle=90, draw=files / "drawn")
    batch.save(files / "out.jsonl"), batch.save(files / "out.csv")
    record, refused = map(json.loads, (files / "out.jsonl").read_text().splitlines())
    assert "needs colour" in refused["error"] and record["labels"] == found.labels.tolist()
    for name in ("boxes", "angles", "chances", "landmarks"):
        np.testing.assert_allclose(record[name], getattr(found, name), atol=0.051)
    *rows, last = csv.DictReader((files / "out.csv").read_text().splitlines())
    assert len(rows) == len(found) > 2 and last["error"] and last["y2"] == ""
    assert [row["label"] for row in rows] == record["labels"]
    assert [float(row["x2"]) for row in rows] == [points[1][0] for points in record["landmarks"]]
    drawn = np.asarray(Image.open(files / "drawn" / "a.png"))
    assert (drawn == (255, 0, 0)).all(-1).any()


def test_the_tables_name_the_classes(files, command):
    for arguments, words in (
        (("info",), ("cat, dog", "step 3", "colour")),
        (("detect", files / "a.png", "--max-angle", 40), ("label", "angle", "chance", "dog")),
    ):
        printed = command(arguments[0], files / "pets.json", *arguments[1:]).out
        assert all(word in printed for word in words)
