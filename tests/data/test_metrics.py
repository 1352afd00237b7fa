import numpy as np
import pytest

from stumpc.data.matching import EXCUSED, FALSE, Predictions, Truth, match
from stumpc.data.metrics import confusion_matrix, measure

A, B, C, FAR = [0, 0, 10, 10], [20, 0, 10, 10], [40, 0, 10, 10], [50, 50, 10, 10]


def found(*rows):
    boxes, ids, scores = zip(*rows, strict=True) if rows else ((), (), ())
    return Predictions(np.reshape(boxes, (-1, 4)), np.array(ids, int), np.array(scores, float))


def truth(*rows, ignored=None):
    boxes, ids = zip(*rows, strict=True) if rows else ((), ())
    flags = np.array(ignored or [False] * len(rows))
    return Truth(np.reshape(boxes, (-1, 4)), np.array(ids, int), flags)


def random_images(seed, count=30, classes=4):
    """Crowded boxes, some of them crowds, and loose, repeated and misnamed detections of them."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        n = rng.integers(1, 12)
        boxes = np.hstack([rng.uniform(0, 60, (n, 2)), rng.uniform(15, 50, (n, 2))])
        ids, picks = rng.integers(classes, size=n), rng.integers(n, size=rng.integers(40))
        named = np.where(rng.random(len(picks)) < 0.8, ids[picks], rng.integers(classes))
        yield (
            Predictions(
                boxes[picks] + rng.normal(0, 2.5, (len(picks), 4)), named, rng.random(len(picks))
            ),
            Truth(boxes, ids, np.where(rng.random(n) < 0.1, "crowd", "")),
        )


@pytest.mark.parametrize("seed", range(3))
def test_map_is_that_of_pycocotools(seed):
    coco = pytest.importorskip("pycocotools.coco")
    cocoeval = pytest.importorskip("pycocotools.cocoeval")
    predictions, truths = zip(*random_images(seed), strict=True)

    def rows(images, last):
        return [
            {"image_id": image, "bbox": box.tolist(), "category_id": int(kind), **last(value)}
            for image, columns in enumerate(images)
            for box, kind, value in zip(*columns, strict=True)
        ]

    objects = rows(truths, lambda kind: {"iscrowd": int(kind == "crowd"), "area": 1})
    known = coco.COCO()
    known.dataset = {
        "info": {},
        "images": [{"id": n} for n in range(len(truths))],
        "categories": [{"id": n} for n in range(5)],
        "annotations": [{"id": n, **row} for n, row in enumerate(objects, 1)],
    }
    known.createIndex()
    peer = cocoeval.COCOeval(
        known, known.loadRes(rows(predictions, lambda s: {"score": s})), "bbox"
    )
    peer.evaluate()
    peer.accumulate()
    peer.summarize()

    result = measure(predictions, truths, "abcde")
    assert [result.map50_95, result.map50] == pytest.approx(peer.stats[:2].tolist(), abs=1e-9)
    each = peer.eval["precision"][0, :, :4, 0, -1].mean(0)
    assert [own.map50 for own in result.classes.values()] == pytest.approx(each.tolist(), abs=1e-9)
    assert result.unjudged == ("e",)


def test_a_loose_box_gives_way_to_a_tight_one_at_a_stricter_iou():
    loose = [2, 0, 10, 10]
    matches = match(found((loose, 0, 2), (A, 0, 1)), truth((B, 0), (A, 0)), [0.5, 0.9])
    assert matches.tolist() == [[1, FALSE], [FALSE, 1]]


def test_a_flag_excuses_only_detections_of_its_class():
    matches = match(found((A, 0, 3), (A, 0, 2), (A, 1, 1)), truth((A, 0), ignored=[True]))
    assert matches.tolist() == [[EXCUSED, EXCUSED, FALSE]]


def test_precision_and_recall_at_a_threshold():
    predictions = [found((A, 0, 0.9), (FAR, 0, 0.5), (B, 0, 0.2)), found()]
    result = measure(predictions, [truth((A, 0), (B, 0)), truth()], ["cat"])
    assert [result.at(score) for score in (1, 0.9, 0.5, 0)] == [
        (0, 0),
        (1, 0.5),
        (0.5, 0.5),
        (2 / 3, 1),
    ]


def test_a_class_that_is_never_found_scores_zero():
    result = measure([found((A, 0, 1))], [truth((A, 0), (B, 1))], ["cat", "dog"])
    assert (result.map50, result.map50_95, result.classes["dog"].map50) == (0.5, 0.5, 0)


def test_the_confusion_matrix_prefers_the_right_class():
    predictions = found((A, 1, 9), (A, 0, 1), (B, 1, 1), (FAR, 0, 1))
    matrix = confusion_matrix([predictions, found()], [truth((A, 0), (B, 0), (C, 1)), truth()], 2)
    assert matrix.tolist() == [[1, 1, 0], [0, 0, 1], [1, 1, 0]]
