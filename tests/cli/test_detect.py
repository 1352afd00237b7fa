import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

import stumpc
from tests.pictures import portrait


@pytest.fixture
def model(cascade, command):
    Image.fromarray(portrait()).reduce(3).save("face.png")
    Image.new("L", (50, 50)).save("blank.png")
    return cascade


@pytest.fixture
def detect(command):
    return partial(command, "detect")


def test_a_table_has_a_row_for_each_box_or_empty_image(model, detect):
    found = stumpc.compile(model).detect("face.png")
    status, out, _ = detect(model, ".", "--draw", "out")
    assert status == 0
    assert list(map(str.split, out.splitlines())) == [
        ["image", "x", "y", "width", "height", "score"],
        ["blank.png", *"-----"],
        ["face.png", *map(str, found.boxes[0]), f"{found.scores[0]:.2f}"],
    ]
    assert Image.open("out/face.png").getpixel(found.boxes[0, :2].tolist()) == (0, 255, 0)


def test_a_long_table_streams_every_row(model, detect):
    hits = stumpc.compile(model).detect("face.png", 1.01, 0).boxes.tolist()
    status, out, _ = detect(model, "face.png", "--min-neighbors", 0, "--scale-factor", 1.01)
    assert status == 0
    _, *rows = map(str.split, out.splitlines())
    assert [list(map(int, row[1:5])) for row in rows] == hits
    assert len(hits) > 200


def test_json_follows_the_options(model, detect):
    options = ["--min-neighbors", 0, "--min-size", 70, "--max-size", "85X90", "--threads", 1]
    status, out, _ = detect(model, "face.png", "--json", *options)
    assert status == 0
    found = stumpc.compile(model).detect("face.png", 1.1, 0, min_size=(70, 70), max_size=(85, 90))
    assert json.loads(out)["boxes"] == found.boxes.tolist() != []


@pytest.mark.slow
def test_a_saved_library_needs_no_compiler(model, stock, detect, monkeypatch):
    small = stock / "haarcascade_license_plate_rus_16stages.xml"
    stumpc.compile(small).save("plates.SO")
    expected = detect(small, ".", "--csv")
    assert expected.status == 0
    monkeypatch.setenv("CC", "absent-cc")
    assert detect("plates.SO", ".", "--csv") == expected
    assert "the C compiler 'absent-cc', named by CC, was not found" in detect(small, ".").status


@pytest.mark.parametrize("output", [[], ["--json"], ["--csv"], ["-o", "out.csv"]])
def test_a_wrong_image_gets_a_line_and_the_rest_finish(model, detect, output):
    shutil.copy(model, "\x1b[2J.jpg")
    status, printed, complaints = detect(model, ".", *output)
    assert status == 1
    line = r"stumpc: \x1b[2J.jpg: the file is not an image, or is empty or damaged"
    summary = ["out.csv: 3 results, 1 boxes, 1 unreadable"] * ("-o" in output)
    assert complaints.splitlines() == [line, *summary]
    assert "face.png" in (printed or Path("out.csv").read_text())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.xml", "."], "gone.xml: No such file"),
        (["gone.so", "."], "gone.so: No such file"),
        (["cut.xml", "."], "cut.xml: "),
        (["cut.so", "."], "cut.so: not a library"),
        ([None, ".", "--min-size", "3x"], "--min-size must be"),
        ([None, ".", "--scale-factor", "nan"], "scale factor must be"),
        ([None, ".", "--threads", "0"], "threads must be"),
        ([None, ".", "--json", "-o", "out.csv"], "agree on one format"),
        ([None, ".", "--draw", "."], "would overwrite this input"),
        ([None, "face.png", "--draw", "blank.png"], "blank.png: File exists"),
    ],
)
def test_a_mistake_gets_one_line(model, detect, arguments, cause):
    for name in ("cut.xml", "cut.so"):
        Path(name).write_bytes(model.read_bytes()[:9999])
    status, *printed = detect(*(argument or model for argument in arguments))
    (line,) = status.splitlines()
    assert cause in line and printed == ["", ""]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("output", [[], ["--json"]])
def test_a_full_standard_output_gets_one_line(model, detect, monkeypatch, output):
    monkeypatch.setattr(sys, "stdout", Path("/dev/full").open("w"))  # noqa: SIM115
    assert detect(model, ".", *output).status == "stumpc: standard output: No space left on device"


def test_a_warm_start_imports_nothing_heavy(model):
    stumpc.compile(model)
    command = [sys.executable, "-v", "-m", "stumpc", "detect", model, "face.png"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("'")[1] for line in log.splitlines() if line.startswith("import '")}
    assert {"numpy", "cffi", "stumpc.cli.detect"} <= imported
    heavy = {"numba", "networkx", "sklearn", "jinja2", "scipy", "matplotlib", "dask", "av"}
    assert imported.isdisjoint({*heavy, "stumpc.formats.models"})
