"""Training a detector of many poses, on pictures of a flag with three marked corners."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.data.samples import Sample
from stumpc.data.sources import read_positives
from stumpc.trainers.poses.sheets import ACROSS, sheet_of
from stumpc.trainers.poses.subjects import Subjects
from stumpc.trainers.settings import Settings
from tests.trainers.scenes import textures

QUICK = {
    "strategy": "poses", "augment_to": 900, "negatives": 500, "max_learners": 100, "effort": 0.2,
    "depth": 3, "learning_rate": 0.3, "lighting": 0.3, "occlusion": 0.0,
}  # fmt: skip


def scene(seed):
    """A bright triangle on a dark plate. Its tip leans to one side or the other."""
    rng = np.random.default_rng(seed)
    image, side = Image.fromarray(textures(1, 120, 120, seed)[0]), rng.uniform(38, 48)
    corner = 60 - side / 2 + rng.uniform(-4, 4, 2)
    points = corner + side * np.array([[0.15, 0.85], [0.85, 0.85], [rng.uniform(0.4, 0.6), 0.1]])
    pen = ImageDraw.Draw(image)
    pen.rectangle([*corner, *corner + side], 30)
    pen.polygon(points.ravel().tolist(), 230)
    return Sample(np.asarray(image), np.array([[*corner, side, side]]), landmarks=points[None])


SCENES = [scene(seed) for seed in range(30)]


@pytest.fixture(scope="module")
def model():
    return stumpc.train_cascade(SCENES, threads=1, **QUICK)


@pytest.mark.parametrize("angle", [0, -30, 35])
def test_it_finds_tilted_objects_with_their_angle_and_landmarks(model, angle):
    detector = interpret(model)
    for picture in map(scene, range(100, 105)):
        found = detector.detect(
            Image.fromarray(picture.source).rotate(angle, Image.BILINEAR, fillcolor=128)
        )
        points = (picture.landmarks[0] - 60) @ (1, 1j) * np.exp(-1j * np.radians(angle)) + 60 + 60j
        assert len(found) == 1 and abs(found.angles[0] - angle) < 12
        assert abs(found.landmarks[0] @ (1, 1j) - points).mean() < 4
    assert not len(detector.detect(textures(1, 200, 200, 999)[0]))


def test_a_run_resumes_to_the_same_model_on_any_threads(model, tmp_path):
    def stop(layer):
        if layer.number == 2:
            raise KeyboardInterrupt

    output = tmp_path / "cascade.json"
    with pytest.raises(KeyboardInterrupt):
        stumpc.train_cascade(SCENES, output=output, on_layer=stop, threads=2, **QUICK)
    assert stumpc.train_cascade(SCENES, output=output, **QUICK) == model


def test_boxes_alone_will_do_and_mcboost_may_share_them():
    bare = [Sample(picture.source, picture.boxes) for picture in SCENES]
    options = QUICK | {"sharing": "mcboost", "overturned": True, "max_learners": 150, "stages": 2}
    found = interpret(stumpc.train_cascade(bare, **options)).detect(scene(100).source)
    assert found.landmarks.shape == (1, 0, 2)


def test_landmarks_follow_their_objects_onto_a_sheet():
    image, points = np.zeros((80, 80, 3), np.uint8), np.array([[28.0, 30], [55, 34], [44, 56]])
    for x, y in points.astype(int):
        image[y - 3 : y + 3, x - 3 : x + 3] = 255
    subjects, rng = (
        Subjects.of([(image, np.array([15.0, 15, 50, 50]), points)]),
        np.random.default_rng(0),
    )
    settings = Settings(lighting=0.0, stretch=0.1)
    sheet = sheet_of(subjects, 0 * image, 40, rng.uniform(-90, 90, ACROSS**2), settings, rng)
    marks = sheet.centres[:, None] + sheet.steps[:, None] * sheet.landmarks
    assert np.mean(sheet.pixels[marks.imag.astype(int), marks.real.astype(int)] > 128) > 0.95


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


@pytest.mark.parametrize("options", [{"features": "haar"}, {"depth": 7}])
def test_what_it_cannot_do_is_refused(options):
    with pytest.raises(stumpc.Error, match="the poses strategy needs"):
        stumpc.train_cascade(SCENES, **QUICK | options)
