"""The bundled detector of frontal faces."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.cli.main import main
from stumpc.compiler.footprint import CORTEX_M, footprint
from stumpc.data.overlap import overlaps
from stumpc.formats.bundled import model_path
from stumpc.model import Model, Sum, Window
from stumpc.tasks.demo import scene
from tests.pictures import portrait
from tests.reference_scan import reference_hits

# By the rule, from her eyes at (222, 193) and (305, 188) and her mouth at (265, 277).
FACE = np.array([[162.0, 132, 204, 204]])


@pytest.fixture(scope="module")
def face():
    return stumpc.compile("face-frontal")


@pytest.mark.parametrize(("zoom", "tilt"), [(1, 0), (0.13, 0), (0.4, 10), (0.4, -10), (2, 0)])
def test_it_finds_the_one_face_and_frames_it_by_the_rule(face, zoom, tilt):
    picture = Image.fromarray(portrait()).rotate(tilt, Image.Resampling.BILINEAR, center=(264, 234))
    (box,) = face.detect(picture.resize([round(zoom * side) for side in picture.size])).boxes
    assert overlaps(box[None] / zoom, FACE) > 0.65


def test_it_finds_nothing_among_shapes(face):
    rng = np.random.default_rng(0)
    assert sum(len(face.detect(scene(rng, 0))) for _ in range(10)) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["auto", "portable", "small"])
def test_every_shape_scans_as_the_reference(shape):
    image = np.asarray(Image.fromarray(portrait()).convert("L").reduce(4))
    places, scores = reference_hits(stumpc.read("face-frontal"), image, 1.25)
    hits = stumpc.compile("face-frontal", shape=shape).scan(image).hits
    assert len(places) > 3 and hits[["level", "row", "column"]].tolist() == places
    assert hits["score"].tolist() == scores


def test_its_name_works_in_commands_and_in_the_drop_in(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(portrait()).save("photo.png")
    for line in (
        "export face-frontal -o face-frontal",
        "detect face-frontal photo.png --json",
    ):  # a folder hides nothing
        capsys.readouterr()
        with pytest.raises(SystemExit, match=r"^0$"):
            main(line.split())
    assert len(json.loads(capsys.readouterr().out)["boxes"]) == 1
    assert "FairFace" in Path("face-frontal/face.h").read_text()
    found = stumpc.CascadeClassifier("face-frontal").detectMultiScale(portrait()[..., ::-1])
    assert np.array_equal(found, stumpc.compile("face-frontal").detect(portrait()).boxes)
    assert overlaps(found, FACE).item() > 0.65


def test_a_file_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stumpc.write(Model(Window(9, 9), Sum(()), name="mine"), "mine.json")
    Path("mine.json").rename("face-frontal")
    assert stumpc.read("face-frontal").name == "mine"


def test_it_is_small_enough():
    assert Path(model_path("face-frontal")).stat().st_size < 500_000
    if not shutil.which(CORTEX_M.split()[0]):
        pytest.skip("no Arm compiler")
    needs = footprint(stumpc.read("face-frontal"), (320, 240))
    assert needs.flash < 128 << 10 and needs.workspace + needs.stack < 64 << 10
