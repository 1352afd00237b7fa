import json

import pytest
from PIL import Image

from stumpc.cli.evaluate import evaluate
from tests.data import scenes
from tests.tasks.test_evaluate import A, B, Thresholded


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Scores a detector that takes the dog for a cat, and knows these classes."""

    def run(names, **options):
        detector = Thresholded((A, 9, "cat"), (B, 8, "cat"), names=names)
        monkeypatch.setattr("stumpc.compiler.pipeline.as_detector", lambda path: detector)
        scenes.coco(tmp_path / "set", {"a": [("cat", *A), ("dog", *B)]})
        evaluate(["m"], tmp_path / "set", **options)
        return " ".join(capsys.readouterr().out.split())

    return run


def test_the_figures_the_matrix_and_the_sheet(run, tmp_path):
    printed = run(["cat", "dog", "cow"], mistakes=tmp_path / "sheet.png")
    assert "mAP50 mAP50-95 precision recall m 2 0.500 0.500 50.0% 50.0%" in printed
    assert "cat dog cow missed cat 1 0 0 0 dog 1 0 0 0" in printed
    assert "m: not judged, for want of true boxes: cow" in printed
    assert Image.open(tmp_path / "sheet.png").width > 100


def test_many_classes_give_a_list_of_confusions(run):
    assert "dog taken for cat (1)" in run(["cat", "dog", *"abcdefg"])


def test_json_has_the_matrix(run):
    result = json.loads(run(["cat", "dog"], as_json=True))["m"]
    assert result["confusion"] == [[1, 0, 0], [1, 0, 0], [0, 0, 0]]
    assert result["classes"]["dog"]["shipped_recall"] == 0
