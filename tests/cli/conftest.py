from collections import namedtuple
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.cli.main import main
from stumpc.model import Columns, Model, PixelPatch, Sum, Window
from tests.clips import stroll
from tests.hard_times import open_folder
from tests.random_models import random_model, random_segmenter
from tests.trainers.scenes import marks, textures

Run = namedtuple("Run", "status out err")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `stumpc` in an empty folder. After a `stumpc.Error`, the status is its message."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def inputs():
    with open_folder() as folder, chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("STUMPC_CACHE", str(folder / "cache"))
        patch.setenv("CC", """sh -c 'exec cc "$@" -O0' cc""")
        rng = np.random.default_rng(0)
        stumpc.write(random_model(rng, Columns(2), rules=("sum",)), "rows.json")
        stumpc.write(random_segmenter(rng, PixelPatch(3, 3)), "colour.json")
        stumpc.write(Model(Window(140, 140, None), Sum(())), "window.json")
        Path("rows.csv").write_text("1,2\n3,4\n")
        np.save("marks.npy", marks(30))
        masks = np.uint8(textures(2, 150, 200) > 128)
        for name, images in (("frames", stroll(2)[0]), ("masks", masks)):
            Path(name).mkdir()
            for index, image in enumerate(images):
                Image.fromarray(image).save(f"{name}/{index}.png")
        yield folder
