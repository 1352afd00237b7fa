"""Detectors of many poses, and landmarks, on pictures of a flag with three marked corners."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from stumpc.compiler.pipeline import interpret
from stumpc.data.sources import read_positives
from tests.trainers.detector.drawn import FLAGS, POSES, UNSEEN_FLAGS, of_poses, train
from tests.trainers.scenes import textures


def turned(sample, angle):
    image = Image.fromarray(sample.source).rotate(angle, Image.BILINEAR, fillcolor=128)
    return image, (sample.landmarks[0] - 60) @ (1, 1j) * np.exp(-1j * np.radians(angle)) + 60 + 60j


@pytest.mark.slow
@pytest.mark.parametrize(("angle", "reach"), [(0, None), (-30, None), (35, None), (100, 180)])
def test_it_finds_tilted_objects_with_their_angle_and_landmarks(angle, reach):
    detector = interpret(of_poses())
    for sample in UNSEEN_FLAGS:
        image, points = turned(sample, angle)
        found = detector.detect(image, max_angle=reach)
        assert len(found) == 1 and abs(found.angles[0] - angle) < 12
        assert abs(found.landmarks[0] @ (1, 1j) - points).mean() < 4
    assert not len(detector.detect(textures(1, 200, 200, 999)[0]))


@pytest.mark.slow
def test_in_a_mirror_each_landmark_takes_the_place_of_its_twin():
    assert "not mirrored" not in of_poses().notes["looks for"]
    for sample in UNSEEN_FLAGS:
        found = interpret(of_poses()).detect(ImageOps.mirror(Image.fromarray(sample.source)))
        expected = (120, 0) + (-1, 1) * sample.landmarks[0, [1, 0, 2]]
        assert abs(found.landmarks[0] - expected).max() < 5


@pytest.mark.slow
def test_a_run_resumes_to_the_same_model_on_any_threads(tmp_path):
    def stop(layer):
        if layer.number == 3:
            raise KeyboardInterrupt

    output = tmp_path / "cascade.json"
    with pytest.raises(KeyboardInterrupt):
        train(FLAGS, output=output, on_layer=stop, threads=2, **POSES)
    assert replace(train(FLAGS, output=output, **POSES), notes={}) == replace(of_poses(), notes={})


@pytest.mark.slow
def test_boxes_alone_teach_angles_and_overturned_objects_may_be_negatives():
    bare = [replace(sample, landmarks=None) for sample in FLAGS]
    detector = interpret(train(bare, overturned=True, **POSES))
    for sample in UNSEEN_FLAGS:
        found = detector.detect(turned(sample, 25)[0])
        assert found.landmarks.shape == (1, 0, 2) and abs(found.angles[0] - 25) < 12
        assert not len(detector.detect(turned(sample, 180)[0]))


def test_the_default_strategy_learns_landmarks_though_no_object_has_them_all():
    hidden = np.where(np.eye(3), np.nan, 1)[..., None]
    partly = [replace(s, landmarks=s.landmarks * hidden[n % 3]) for n, s in enumerate(FLAGS)]
    detector = interpret(train(partly, max_learners=100, augment_to=1000, negatives=1000))
    for sample in UNSEEN_FLAGS:
        assert abs(detector.detect(sample.source).landmarks - sample.landmarks).mean() < 2


@pytest.mark.parametrize("name", ["coco.json", "imglab.xml"])
def test_landmarks_are_read_from_annotations(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (90, 90)).save("a.png")
    boxes = [([9, 9, 40, 40], [11, 12, 2, 13, 14, 1]), ([40, 9, 40, 40], [0, 0, 0, 45, 16, 2])]
    annotations = [{"image_id": 1, "bbox": box, "keypoints": points} for box, points in boxes]
    images = [{"id": 1, "file_name": "a.png"}]
    Path("coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    Path("imglab.xml").write_text(
        "<dataset><images><image file='a.png'><box left='9' top='9' width='40' height='40'>"
        "<part name='10' x='13' y='14'/><part name='9' x='11' y='12'/></box>"
        "<box left='40' top='9' width='40' height='40'><part name='10' x='45' y='16'/></box>"
        "</image></images></dataset>"
    )
    (picture,) = read_positives(name)
    np.testing.assert_array_equal(
        picture.landmarks, [[[11, 12], [13, 14]], [[np.nan] * 2, [45, 16]]]
    )
