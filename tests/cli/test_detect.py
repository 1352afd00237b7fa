import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import stumpc
from stumpc.cli.main import main
from tests.pictures import portrait


@pytest.fixture
def model(stock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(portrait()).reduce(3).save("face.png")
    Image.new("L", (50, 50)).save("blank.png")
    return stock / "haarcascade_frontalface_default.xml"


def detect(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["detect", *map(str, arguments)])
    return stop.value.code


def test_a_table_has_a_row_for_each_box_or_empty_image(model, capsys):
    found = stumpc.compile(model).detect("face.png")
    assert not detect(model, ".", "--draw", "out")
    assert list(map(str.split, capsys.readouterr().out.splitlines())) == [
        ["image", "x", "y", "width", "height", "score"],
        ["blank.png", *"-----"],
        ["face.png", *map(str, found.boxes[0]), f"{found.scores[0]:.2f}"],
    ]
    assert Image.open("out/face.png").getpixel(found.boxes[0, :2].tolist()) == (0, 255, 0)


def test_a_long_table_streams_every_row(model, capsys):
    hits = stumpc.compile(model).detect("face.png", 1.01, 0).boxes.tolist()
    assert not detect(model, "face.png", "--min-neighbors", 0, "--scale-factor", 1.01)
    _, *rows = map(str.split, capsys.readouterr().out.splitlines())
    assert [list(map(int, row[1:5])) for row in rows] == hits
    assert len(hits) > 200


def test_json_follows_the_options(model, capsys):
    options = ["--min-neighbors", 0, "--min-size", 70, "--max-size", "85X90", "--threads", 1]
    assert not detect(model, "face.png", "--json", *options)
    found = stumpc.compile(model).detect("face.png", 1.1, 0, min_size=(70, 70), max_size=(85, 90))
    assert json.loads(capsys.readouterr().out)["boxes"] == found.boxes.tolist() != []


def test_a_saved_library_needs_no_compiler(model, stock, capsys, monkeypatch):
    small = stock / "haarcascade_license_plate_rus_16stages.xml"
    stumpc.compile(small).save("plates.SO")
    assert not detect(small, ".", "--csv")
    expected = capsys.readouterr().out
    monkeypatch.setenv("CC", "absent-cc")
    assert not detect("plates.SO", ".", "--csv")
    assert capsys.readouterr().out == expected
    assert detect(small, ".") == "stumpc: the C compiler 'absent-cc', named by CC, was not found"


@pytest.mark.parametrize("output", [[], ["--json"], ["--csv"], ["-o", "out.csv"]])
def test_a_wrong_image_gets_a_line_and_the_rest_finish(model, capsys, output):
    shutil.copy(model, "\x1b[2J.jpg")
    assert detect(model, ".", *output) == 1
    printed, complaints = capsys.readouterr()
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
def test_a_mistake_gets_one_line(model, capsys, arguments, cause):
    for name in ("cut.xml", "cut.so"):
        Path(name).write_bytes(model.read_bytes()[:9999])
    (line,) = detect(*(argument or model for argument in arguments)).splitlines()
    assert cause in line
    assert capsys.readouterr() == ("", "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("output", [[], ["--json"]])
def test_a_full_standard_output_gets_one_line(model, monkeypatch, output):
    monkeypatch.setattr(sys, "stdout", Path("/dev/full").open("w"))  # noqa: SIM115
    assert detect(model, ".", *output) == "stumpc: standard output: No space left on device"


def test_a_warm_start_imports_nothing_heavy(model):
    stumpc.compile(model)
    command = [sys.executable, "-v", "-m", "stumpc", "detect", model, "face.png"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("'")[1] for line in log.splitlines() if line.startswith("import '")}
    assert {"numpy", "cffi", "stumpc.cli.detect"} <= imported
    heavy = {"numba", "networkx", "sklearn", "jinja2", "scipy", "matplotlib", "dask", "av"}
    assert imported.isdisjoint({*heavy, "stumpc.formats.models"})
