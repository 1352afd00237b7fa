from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from stumpc import Detector, Error
from stumpc.tasks.curves import plot_curves
from stumpc.tasks.evaluate import evaluate
from tests.pictures import portrait

A, B, NEAR_A, FAR = [0, 0, 10, 10], [20, 0, 10, 10], [1, 0, 10, 10], [50, 50, 10, 10]


class Scripted(Detector):
    """Answers each image, known by its grey level, with a list of (box, score)."""

    def __init__(self, *answers):
        self.answers = answers

    def detect(self, image, **settings):
        found = self.answers[image[0, 0]]
        boxes = np.array([box for box, _ in found], np.int32).reshape(-1, 4)
        return SimpleNamespace(boxes=boxes, scores=np.array([score for _, score in found]))


def images(count):
    return [np.full((64, 64), level, np.uint8) for level in range(count)]


def test_a_curve_worked_out_by_hand(tmp_path):
    detector = Scripted([(NEAR_A, 3), (A, 4), (B, 1)], [(FAR, 2)], [])
    result = evaluate(detector, images(3), [[A, B], [], [A, B]])
    assert result.thresholds.tolist() == [4, 3, 2, 1]
    assert result.true_positives.tolist() == [1, 1, 1, 2]
    assert result.false_positives.tolist() == [0, 1, 2, 2]
    assert (result.recall_at(1), result.recall_at(2)) == (0.25, 0.5)
    assert result.average_precision == 0.25 * 1 + 0.25 * 0.5
    assert result.equal_point == 0.5
    plot_curves({"_a $name^$": result}, tmp_path / "curves.png")
    assert Image.open(tmp_path / "curves.png").width > 500


def test_tied_scores_stand_or_fall_together():
    result = evaluate(Scripted([(A, 1), (FAR, 1)]), images(1), [[A]])
    assert (result.recall_at(0), result.recall_at(1)) == (0, 1)


def test_a_detector_that_finds_nothing_scores_zero():
    result = evaluate(Scripted([]), images(1), [[A]])
    assert (result.average_precision, result.equal_point, result.recall_at(10)) == (0, 0, 0)


def test_an_image_without_a_row_has_no_objects(tmp_path):
    for level, image in enumerate(images(2)):
        Image.fromarray(image).save(tmp_path / f"{level}.png")
    (tmp_path / "boxes.csv").write_text("image,x,y,width,height\n0.png,0,0,10,10\n")
    result = evaluate(Scripted([(A, 1)], [(A, 2)]), tmp_path, tmp_path / "boxes.csv")
    assert result.false_positives.tolist() == [1, 1]
    assert result.true_positives.tolist() == [0, 1]


def test_a_detection_on_a_difficult_object_counts_as_neither(tmp_path):
    Image.fromarray(images(1)[0]).save(tmp_path / "0.png")
    box = "<bndbox><xmin>{}</xmin><ymin>1</ymin><xmax>{}</xmax><ymax>10</ymax></bndbox>".format
    (tmp_path / "0.xml").write_text(
        f"<annotation><filename>0.png</filename><object>{box(1, 10)}</object>"
        f"<object><difficult>1</difficult>{box(21, 30)}</object></annotation>"
    )
    result = evaluate(Scripted([(B, 2), (A, 1)]), tmp_path, tmp_path)
    assert (result.objects, result.recall_at(0)) == (1, 1)


def test_mistakes_are_named():
    with pytest.raises(Error, match="2 images, but boxes for 1"):
        evaluate(Scripted(), images(2), [[A]])
    with pytest.raises(Error, match="none of the images has a box"):
        evaluate(Scripted(), images(1), [[]])


def test_a_model_file_is_compiled(stock):
    cascade, face = stock / "haarcascade_frontalface_default.xml", [[160, 105, 215, 215]]
    assert evaluate(cascade, [portrait()], [face]).average_precision == 1
    with pytest.raises(Error, match="needs boxes"):
        evaluate(cascade, [portrait()], None)


@pytest.mark.parametrize(
    ("given", "boxes", "complaint"),
    [
        (None, None, "a folder or a list of images, not NoneType"),
        (images(1), 3, "needs boxes"),
        (images(1), [[A, A[:3]]], "rows of x, y, width and height"),
        (images(1), [{"x": 1}], "rows of x, y, width and height"),
    ],
)
def test_arguments_of_the_wrong_kind_are_named(given, boxes, complaint):
    with pytest.raises(Error, match=complaint):
        evaluate(Scripted(), given, boxes)
