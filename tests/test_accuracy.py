"""Floors on real photos and video, through the public API at its defaults.

Training has no time budget, so that a slow machine trains the same model.
"""

import csv

import numpy as np
import pytest

import stumpc
from benchmarks.tracking import sequences
from stumpc.data.overlap import overlaps

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("optimised")]


def train(data):
    return stumpc.compile(stumpc.train_cascade(data, threads=1))


def f1_by_default(detector, images, boxes):
    """At the model's own threshold. A box that two detections match counts once."""
    found = [detector.detect(image).boxes for image in images]
    matched = sum(
        min((shares >= 0.5).any(0).sum(), (shares >= 0.5).any(1).sum())
        for shares in map(overlaps, found, boxes)
    )
    return 2 * matched / (sum(map(len, found)) + sum(map(len, boxes)))


def test_pedestrians_of_penn_fudan(shared, tmp_path):
    """The first 120 photos train, and the last 50 test."""
    folder = shared / "data/penn_fudan"
    photos = sorted((folder / "images").iterdir())
    heading, *rows = csv.reader((folder / "boxes.csv").read_text().splitlines())
    (tmp_path / "images").mkdir()
    for photo in photos[:120]:
        (tmp_path / "images" / photo.name).write_bytes(photo.read_bytes())
    kept = [row for row in rows if (tmp_path / "images" / row[0]).exists()]
    (tmp_path / "boxes.csv").write_text("".join(",".join(row) + "\n" for row in [heading, *kept]))

    detector = train(tmp_path / "boxes.csv")
    unseen = photos[120:]
    boxes = [np.array([row[1:] for row in rows if row[0] == each.name], float) for each in unseen]
    assert stumpc.evaluate(detector, unseen, boxes).average_precision > 0.82
    assert stumpc.evaluate(detector, unseen, boxes, iou=0.75).average_precision > 0.45
    assert f1_by_default(detector, unseen, boxes) > 0.8


def test_blood_cells_of_bccd(shared):
    """The set's own splits: 205 smears train, and 72 test."""
    folder = shared / "data/bccd"
    detector = train(folder)
    figures = stumpc.evaluate(detector, folder)
    assert figures.average_precision > 0.85
    for name, floor in {"Platelets": 0.85, "RBC": 0.75, "WBC": 0.92}.items():
        assert figures.classes[name].average_precision > floor, name


def test_the_face_in_a_video(shared):
    """David walks from a dark room into a bright one, and turns his head."""
    clip, detector = sequences.public("david"), stumpc.compile("face")
    found = [detector.detect(clip.frames[number]).boxes for number in clip.boxes]
    hits = sum(
        (overlaps(boxes, np.array([truth])) > 0.3).any()
        for boxes, truth in zip(found, clip.boxes.values(), strict=True)
    )
    assert hits > 0.85 * len(found)
    assert hits > 0.85 * sum(map(len, found))


def test_a_pedestrian_is_tracked_through_a_video(shared):
    clip, tracker = sequences.public("crossing"), stumpc.Tracker()
    tracker.init(clip.frames[0], clip.boxes[0])
    held = [
        is_found and overlaps(np.array([box]), np.array([clip.boxes[number]]))[0, 0] > 0.5
        for number, (is_found, box) in enumerate(map(tracker.update, clip.frames[1:]), 1)
    ]
    assert np.mean(held) > 0.9
