"""No command replaces one of its inputs, or a file that it did not write as that kind."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.formats.outputs import claim, kinds
from tests.cli.writers import WRITERS, files_in, run

USERS_OWN = b"the work of a week\n"


@pytest.fixture
def clean(inputs):
    shutil.rmtree("out", ignore_errors=True)


@pytest.mark.parametrize("name", WRITERS)
def test_a_users_file_in_the_place_of_any_output_is_kept(name, clean):
    if "video" in name:
        pytest.importorskip("av")
    assert not run(WRITERS[name])
    written = files_in("out")
    assert written
    for path, content in written.items():
        path.write_bytes(USERS_OWN)
        assert f"{path.name}: this file is not" in run(WRITERS[name])
        assert files_in("out") == written | {path: USERS_OWN}
        path.write_bytes(content)


@pytest.mark.parametrize(
    "command",
    [
        "shorten rows.json --method fast-exit -o rows.json",
        "shorten rows.json --method fast-exit -o link.json",
        "shorten rows.json --method fast-exit -o out/a.json --dot rows.json",
        "compare rows.json rows.csv --html rows.csv",
        "detect window.json list.csv -o list.csv",
        "detect window.json frames --draw frames",
        "track frames --boxes list.csv -o list.csv",
    ],
)
def test_no_input_is_replaced(command, clean):
    Path("link.json").unlink(missing_ok=True)
    Path("link.json").symlink_to("rows.json")
    Path("list.csv").write_text("image,x,y,width,height\nframes/0.png,30,40,40,40\n")
    before = files_in(".")
    assert "overwrite" in run(command)
    assert files_in(".") == before


def test_calls_keep_a_users_file(clean):
    Path("out").mkdir()
    for name in ("xgboost.json", "rows.c", "libmine.so"):
        Path("out", name).write_text('{"learner": {}}')
    before, model = files_in("out"), stumpc.read("rows.json")
    for call in (
        lambda: stumpc.write(model, "out/xgboost.json"),
        lambda: stumpc.export(model, "out", name="rows"),
        lambda: stumpc.compile(model).save("out/libmine.so"),
    ):
        with pytest.raises(stumpc.Error, match="so it is kept"):
            call()
    assert files_in("out") == before


def test_a_users_own_mask_is_kept(clean):
    Path("out").mkdir()
    Image.fromarray(np.full((150, 200), 255, np.uint8)).save("out/0_mask.png")
    before = files_in("out")
    assert "0_mask.png: this file is not a mask" in run(WRITERS["segment"])
    assert files_in("out") == before


def test_two_outputs_may_not_share_a_file(tmp_path):
    with pytest.raises(stumpc.Error, match="share this file"):
        claim((tmp_path / "a", kinds.MODEL), (tmp_path / "b" / ".." / "a", kinds.GRAPH))
