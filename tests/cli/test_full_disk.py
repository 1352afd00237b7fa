"""Every command that writes, on a full disk and in a read-only folder."""

import errno
import os
import re
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.cli.main import main
from stumpc.model import Columns, Model, PixelPatch, Sum, Window
from tests.clips import stroll
from tests.hard_times import full_disk, open_folder, read_only
from tests.random_models import random_model, random_segmenter
from tests.trainers.scenes import marks, textures

TRAIN = "train --positives marks.npy --backgrounds frames --window 12x12 --stages 1"
TRACK = "track frames --box 30,40,40,40 --method adaboost"
WRITERS = {
    "train": f"{TRAIN} --negatives 50 --augment-to 0 --max-learners 2 -o out/model.json",
    "export": "export rows.json -o out",
    "shorten": "shorten rows.json --method fast-exit -o out/short.json --dot out/short.dot",
    "detect --output": "detect window.json frames -o out/found.jsonl",
    "detect --draw": "detect window.json frames --draw out",
    "track": f"{TRACK} -o out/track.csv",
    "track --video": f"{TRACK} --video out/track.avi",
    "segment": "segment colour.json frames -o out",
    "segment --train": "segment out/model.json frames --train masks --learners 1 --patch 3",
}
PRINTERS = {
    "predict": "predict rows.json rows.csv",
    "detect": "detect window.json frames --json",
    "track": TRACK,
    "export": WRITERS["export"],
    "segment": WRITERS["segment"],
    "shorten": WRITERS["shorten"],
    "train": WRITERS["train"],
}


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


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


def finished_files():
    """An unfinished batch keeps files of its own, to resume from."""
    files = (
        path for path in Path("out").rglob("*") if path.suffix not in (".partial", ".checkpoint")
    )
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize("name", WRITERS)
def test_one_line_names_the_output_and_the_cause_and_earlier_files_stay(name, inputs, capsys):
    if "video" in name:
        pytest.importorskip("av")
    assert not run(WRITERS[name])
    before = finished_files()
    for trouble, cause in ((full_disk(20), errno.EFBIG), (read_only(inputs / "out"), errno.EACCES)):
        with trouble:
            message = run(WRITERS[name])
        assert re.match(r"stumpc: \S*out/", message) and message.isprintable()
        assert os.strerror(cause) in message
        assert finished_files() == before
    assert not run(WRITERS[name])


@pytest.mark.parametrize("name", PRINTERS)
def test_standard_output_on_a_full_disk(name, inputs, monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    with Path("/dev/full").open("w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert run(PRINTERS[name]) == f"stumpc: standard output: {os.strerror(errno.ENOSPC)}"
