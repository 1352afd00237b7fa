"""The bundled detector of faces in every pose."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from benchmarks import datasets
from benchmarks.face import data
from benchmarks.face.scoring import on_wider, pasted_are_found
from stumpc.cli.main import main
from stumpc.formats.bundled import model_path
from stumpc.tasks.demo import scene
from tests.pictures import portrait

EYES = np.array([222 + 193j, 305 + 188j])
MIDDLE = 264 + 234j


@pytest.fixture(scope="module")
def face():
    return stumpc.compile("face")


@pytest.mark.parametrize(
    ("zoom", "tilt", "max_angle"),
    [
        (1, 0, None),
        (0.17, 0, None),
        (0.4, 30, None),
        (0.4, -35, None),
        (0.4, 100, 180),
        (0.4, -150, 180),
    ],
)
def test_it_finds_the_one_face_with_its_angle_and_eyes(face, zoom, tilt, max_angle):
    picture = Image.fromarray(portrait()).rotate(tilt, Image.BILINEAR, center=(264, 234))
    picture = picture.resize([round(zoom * side) for side in picture.size])
    found = face.detect(picture, max_angle=max_angle)
    eyes = MIDDLE + (EYES - MIDDLE) * np.exp(-1j * np.radians(tilt))
    assert found.landmarks.shape == (1, 5, 2) and abs(found.angles[0] - tilt - 3) < 10
    assert abs(found.landmarks[0, :2] @ (1, 1j) / zoom - eyes).max() < 15


@pytest.mark.parametrize(
    "change",
    [lambda p: p // 6, lambda p: 100 + p // 6, lambda p: p[..., 1], lambda p: p[:, 200:]],
    ids=["dim", "flat", "grey", "cut"],
)
def test_it_finds_a_face_in_a_poor_picture(face, change):
    assert len(face.detect(change(portrait()))) == 1


def test_it_finds_nothing_among_shapes(face):
    rng = np.random.default_rng(0)
    assert sum(len(face.detect(scene(rng, 0))) for _ in range(10)) <= 1


def test_its_name_works_in_commands_and_in_the_drop_in(face, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(portrait()).save("photo.png")
    for line in ("export face -o face", "detect face photo.png --json"):
        capsys.readouterr()
        with pytest.raises(SystemExit, match=r"^0$"):
            main(line.split())
    assert json.loads(capsys.readouterr().out)["boxes"] == face.detect(portrait()).boxes.tolist()
    assert "FairFace" in Path("face/face.h").read_text()
    found = stumpc.CascadeClassifier("face").detectMultiScale(portrait()[..., ::-1])
    assert np.array_equal(found, face.detect(portrait()).boxes)


def test_it_is_small_enough():
    assert Path(model_path("face")).stat().st_size < 1_000_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "wider", "mit_cmu", "fairface"),
    [("face", 0.77, 0.84, 0.95), ("face-frontal", 0.66, 0.9, 0.7)],
)
def test_the_bundled_models_keep_their_recall(shared, name, wider, mit_cmu, fairface):
    detector, faces = stumpc.compile(name), data.fairface("test")
    assert on_wider(detector).recall_at(20) >= wider
    assert stumpc.evaluate(detector, *datasets.annotated()).recall_at(10) >= mit_cmu
    assert pasted_are_found(detector, faces["crops"][:960], faces["boxes"]).mean() >= fairface
