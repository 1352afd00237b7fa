"""The demo runs the whole pipeline from a built wheel, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.cli.main import main
from tests.pictures import portrait

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_demo_from_a_wheel(tmp_path):
    wheel = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(wheel, cwd=ROOT, check=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        "site",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], cwd=tmp_path, check=True)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": "site"}, "text": True}
    where = [sys.executable, "-c", "import stumpc; print(stumpc.__file__)"]
    assert subprocess.check_output(where, **elsewhere).startswith(str(tmp_path))

    printed = subprocess.check_output([sys.executable, "-m", "stumpc", "demo"], **elsewhere)
    assert "fast-exit" in printed and "found 3 faces" in printed
    assert Image.open(tmp_path / "demo/demo.png").size == (640, 480)
    assert "demo_detect" in (tmp_path / "demo/demo.c").read_text()
    assert "face_detect" in (tmp_path / "demo/face.c").read_text()
    found = stumpc.compile(tmp_path / "demo/demo.json").detect(portrait())
    x, y, width, height = found.boxes[found.scores.argmax()]
    assert np.allclose((x + width / 2, y + height / 2), (265, 210), atol=20)


def test_a_missing_compiler_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(SystemExit, match=r"^stumpc: no C compiler was found[^\n]*$"):
        main(["demo", "-o", str(tmp_path)])
