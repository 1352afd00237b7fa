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


def test_confidence_in_a_batch_and_on_the_command_line(files, command):
    detector, photo = interpret(model_of("channels")), files / "a.png"
    expected = detector.detect(photo, confidence=0.7)
    assert 0 < len(expected) < len(detector.detect(photo))
    (result,) = stumpc.detect_many(detector, photo, confidence=0.7, blur=files / "blurred")
    printed = command("detect", files / "pets.json", photo, "--confidence", 0.7, "--json").out
    assert result.found.boxes.tolist() == json.loads(printed)["boxes"] == expected.boxes.tolist()
    for wrong, cause in (
        ({"confidence": 70}, "0 to 1"),
        ({"confidence": 0.7, "min_neighbors": 2}, "not both"),
    ):
        with pytest.raises(stumpc.Error, match=cause):
            stumpc.detect_many(detector, photo, **wrong)


def test_a_run_resumes_only_with_the_same_confidence(files, monkeypatch):
    monkeypatch.setattr("stumpc.tasks.batch.journal.CHECKPOINT_SECONDS", 0)

    def save(confidence, **more):
        photos = [files / "a.png", files / "grey.png"]
        batch = stumpc.detect_many(interpret(model_of("channels")), photos, confidence=confidence)
        return batch.save(files / "out.csv", **more)

    def interrupt(result):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save(0.7, on_result=interrupt)
    with pytest.raises(stumpc.Error, match="differs in its confidence;"):
        save(0.5)
    assert save(0.7).results == 2


def test_confidence_moves_the_shipped_figures_but_not_the_curve():
    detector = interpret(model_of("channels"))
    every = detector.detect(picture(), confidence=0)
    usual, strict = (
        stumpc.evaluate(detector, [picture()], [every.boxes], labels=[every.labels], confidence=bar)
        for bar in (0, 0.7)
    )
    assert usual.shipped_recall == 1 and usual.map50 == strict.map50
    assert strict.confusion.trace() == np.sum(every.chances >= 0.7) < len(every)


def test_corrected_boxes_have_class_ids(files):
    rows = (f"a.png,1,1,9,9,{label}\n" for label in ("dog", "cow", "cat"))
    (files / "boxes.csv").write_text("image,x,y,width,height,label\n" + "".join(rows))
    detector = interpret(model_of("channels"))
    (result,) = stumpc.detect_many(detector, files / "a.png", boxes=files / "boxes.csv")
    assert result.found.class_ids.tolist() == [1, -1, 0]
