import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageColor

from stumpc import Detector, Error
from stumpc.data.annotations import Annotation
from stumpc.data.samples import Sample
from stumpc.tasks.curves import plot_curves
from stumpc.tasks.evaluate import evaluate
from tests.data import scenes
from tests.data.scenes import photo, put, voc_text
from tests.pictures import portrait

A, B, NEAR_A, FAR = [0, 0, 10, 10], [20, 0, 10, 10], [1, 0, 10, 10], [50, 50, 10, 10]


class Scripted(Detector):
    """Answers each image, known by its grey level, with a list of (box, score)."""

    names, trained_on = (), ""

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


class Fixed:
    """Gives every image the same (box, score) or (box, score, label) rows."""

    def __init__(self, *rows, **more):
        columns = map(np.array, zip(*rows, strict=True))
        self.found = SimpleNamespace(
            **dict(zip(("boxes", "scores", "labels"), columns, strict=False))
        )
        vars(self).update(more)

    def detect(self, image, **settings):
        return self.found


REGIONS = {
    "a.xml": voc_text("a.jpg", [("", *A)]).replace(
        "</annotation>",
        "<object><difficult>1</difficult><bndbox><xmin>21</xmin><ymin>1</ymin>"
        "<xmax>40</xmax><ymax>20</ymax></bndbox></object></annotation>",
    ),
    "set.xml": "<dataset><images><image file='a.jpg'><box left='0' top='0' width='10' height='10'/>"
    "<box left='20' top='0' width='20' height='20' ignore='1'/></image></images></dataset>",
    "set.json": '{"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [{"image_id": 1,'
    '"bbox": [0, 0, 10, 10]}, {"image_id": 1, "bbox": [20, 0, 20, 20], "iscrowd": 1}]}',
}


@pytest.mark.parametrize(("name", "inside"), [("a.xml", 0.5), ("set.xml", 0.5), ("set.json", 1)])
def test_only_a_crowd_excuses_a_small_detection_within_it(tmp_path, name, inside):
    photo(tmp_path / "a.jpg")
    path = put(tmp_path / name, REGIONS[name])
    assert evaluate(Fixed((B, 2), (A, 1)), path).average_precision == inside
    assert evaluate(Fixed(([20, 0, 18, 18], 2), (A, 1)), path).average_precision == 1


def test_a_detection_goes_to_a_difficult_object_that_it_fits_better():
    picture = Sample.annotated(images(1)[0], [Annotation(A), Annotation(NEAR_A, "", "difficult")])
    assert evaluate(Fixed((NEAR_A, 1)), [picture]).recall_at(9) == 0
    assert evaluate(Fixed((A, 1)), [picture]).recall_at(0) == 1


def test_the_held_out_split_is_scored(tmp_path):
    scenes.voc(tmp_path, {name: [("cat", *(A if name == "a" else B))] for name in "abcd"})
    put(tmp_path / "ImageSets/Main/test.txt", "a\n")
    put(tmp_path / "ImageSets/Main/train.txt", "b\nc\nd\n")
    for given in [tmp_path], [tmp_path / "JPEGImages", tmp_path / "Annotations"]:
        result = evaluate(Fixed((A, 1)), *given)
        assert (result.images, result.average_precision) == (1, 1)
    assert evaluate(Fixed((A, 1)), tmp_path, split="train").images == 3
    assert evaluate(Fixed((A, 1)), [tmp_path / "JPEGImages/b.jpg"], tmp_path).images == 1


def test_a_folder_of_one_split_chooses_it(tmp_path):
    for split, names in ("train", "abc"), ("val", "d"), ("test", "ef"):
        scenes.yolo(
            tmp_path, {name: [("cat", *A)] for name in names}, f"{split}/images", f"{split}/labels"
        )
    assert evaluate(Fixed((A, 1)), tmp_path).images == 2
    assert evaluate(Fixed((A, 1)), tmp_path / "val", tmp_path).images == 1
    path = put(tmp_path / "all.csv", "train/images/a.jpg,0,0,9,9\nval/images/d.jpg,0,0,9,9\n")
    assert evaluate(Fixed((A, 1)), tmp_path / "val", path).images == 1


def test_a_folder_that_is_mostly_unlisted_is_not_guessed_at(tmp_path):
    scenes.photos(tmp_path)
    path = put(tmp_path / "boxes.csv", "a.jpg,0,0,10,10\n")
    for given in tmp_path, sorted(tmp_path.glob("*.jpg")):
        with pytest.raises(Error, match="2 of the 3 images are not in the annotations"):
            evaluate(Fixed((A, 1)), given, path)
        assert evaluate(Fixed((A, 1)), given, path, unlisted="skip").average_precision == 1
        assert evaluate(Fixed((A, 1)), given, path, unlisted="empty").average_precision == 1 / 3


def test_every_annotated_image_is_scored(tmp_path):
    for name in "set/a.jpg", "set/.hidden/b.jpg", "real/c.jpg", "outside.jpg":
        photo(tmp_path / name)
    (tmp_path / "set/linked").symlink_to(tmp_path / "real")
    (tmp_path / "set/loop").symlink_to(tmp_path / "set")
    names = "a", ".hidden/b", "linked/c", "../outside"
    path = put(tmp_path / "boxes.csv", "".join(f"{name}.jpg,0,0,10,10\n" for name in names))
    result = evaluate(Fixed((A, 1)), tmp_path / "set", path)
    assert (result.images, result.objects) == (4, 4)


def test_each_class_is_scored_apart(tmp_path):
    scenes.coco(tmp_path, {"a": [("cat", *A), ("dog", *B)]})
    detector = Fixed(
        (A, 3, "Cat"), (A, 2, "dog"), (B, 1, "dog"), (B, 0, "cow"), names=("Cat", "dog", "cow")
    )
    result = evaluate(detector, tmp_path)
    assert {n: own.average_precision for n, own in result.classes.items()} == {"cat": 1, "dog": 0.5}
    assert (result.average_precision, result.objects, result.false_positives[-1]) == (0.75, 2, 2)
    assert (result.unjudged, result.map50, result.map50_95) == (("cow",), 0.75, 0.75)
    assert result.as_dict()["classes"]["dog"]["false_positives"] == [1, 1]
    assert evaluate(detector, tmp_path, label="dog").average_precision == 0.5
    silent_on_dogs = Fixed((A, 1, "cat"), names=("cat", "dog"))
    assert evaluate(silent_on_dogs, tmp_path).average_precision == 0.5
    with pytest.raises(Error, match="finds car, bus, but the boxes are of cat, dog"):
        evaluate(Fixed((A, 1, "car"), names=("car", "bus")), tmp_path)


def test_a_detector_of_one_class_is_scored_on_one(tmp_path):
    scenes.coco(tmp_path, {"a": [("cat", *A), ("dog", *B)]})
    assert evaluate(Fixed((B, 1, "dog"), names=("dog",)), tmp_path).average_precision == 1
    assert evaluate(Fixed((B, 1, "pet")), tmp_path, label="dog").average_precision == 1
    with pytest.raises(Error, match="--label: cat, dog"):
        evaluate(Fixed((B, 1)), tmp_path)


def test_a_stricter_overlap():
    scores = [evaluate(Fixed((NEAR_A, 1)), images(1), [[A]], iou=iou) for iou in (0.8, 0.85)]
    assert [score.average_precision for score in scores] == [1, 0]


def test_a_detector_of_cats_is_not_scored_as_one_of_dogs(tmp_path):
    scenes.coco(tmp_path, {"a": [("cat", *A), ("dog", *B)]})
    with pytest.raises(Error, match="finds cat, but the boxes are of dog"):
        evaluate(Fixed((B, 1, "cat"), names=("cat",)), tmp_path, label="dog")


def test_classes_that_differ_only_in_case_are_scored_apart():
    detector = Fixed((A, 2, "K"), (B, 1, "K"), names=("k", "K"))
    result = evaluate(detector, images(1), [[A, B]], labels=[["k", "K"]])
    assert {name: own.map50 for name, own in result.classes.items()} == {"k": 0, "K": 0.5}
    assert evaluate(detector, images(1), [[A]], labels=[["k"]]).map50 == 0


class Thresholded(Fixed):
    """By default it gives only the scores above 5."""

    def detect(self, image, min_neighbors=5, **settings):
        kept = self.found.scores > min_neighbors
        return SimpleNamespace(**{name: value[kept] for name, value in vars(self.found).items()})


def test_the_figures_and_mistakes_at_the_shipped_threshold(tmp_path):
    C, D = [40, 0, 10, 10], [0, 20, 10, 10]
    rows = (NEAR_A, 9, "cat"), (B, 8, "cat"), (FAR, 7, "dog"), (C, 6, "dog"), (D, 2, "cat")
    result = evaluate(
        Thresholded(*rows, names=("cat", "dog")),
        images(1),
        [[A, B, C, D]],
        labels=[["cat", "dog", "dog", "cat"]],
        mistakes=tmp_path / "sheet.png",
    )
    assert result.confusion.tolist() == [[1, 0, 1], [1, 1, 0], [0, 1, 0]]
    assert (result.shipped_precision, result.shipped_recall) == (0.5, 0.5)
    assert result.classes["cat"].recall[-1] == 1 > result.classes["cat"].shipped_recall
    assert result.map50_95 < result.map50
    assert json.loads(json.dumps(result.as_dict()))["names"] == ["cat", "dog"]
    colours = {colour for _, colour in Image.open(tmp_path / "sheet.png").getcolors(1 << 24)}
    assert set(map(ImageColor.getrgb, ["red", "orange", "dodgerblue"])) <= colours


def test_the_sheet_has_room_for_a_rare_class(tmp_path):
    names = ["common"] * 60 + ["rare"]
    photos = images(1) * 60 + [np.full((64, 64), 123, np.uint8)]
    detector = Thresholded((FAR, 1, "common"), names=("common", "rare"))
    evaluate(detector, photos, [[B]] * 61, labels=names, mistakes=tmp_path / "sheet.png")
    assert (np.asarray(Image.open(tmp_path / "sheet.png")) == 123).all(2).sum() > 5000
    Image.new("L", (9, 9)).save(tmp_path / "mine.png")
    with pytest.raises(Error, match="not a sheet of mistakes"):
        evaluate(detector, photos, [[B]] * 61, mistakes=tmp_path / "mine.png")


@pytest.mark.parametrize(
    ("boxes", "labels", "complaint"),
    [
        ([[A]], [], "1 images, but labels for 0"),
        ([[A, B]], [["cat"]], "image 0 has 2 boxes, but 1 labels"),
        ([[[9, 9, -3, 3]]], None, "negative width or height"),
        ([[[9, 9, np.nan, 3]]], None, "not a number"),
        ([[[0.5, 0.5, 0.2, 0.3]]], None, "shares of their images"),
        ("boxes.csv", [["cat"]], "labels go with an array of boxes"),
    ],
)
def test_bad_arrays_are_named(boxes, labels, complaint):
    with pytest.raises(Error, match=complaint):
        evaluate(Scripted(), images(1), boxes, labels=labels)
