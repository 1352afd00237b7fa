"""A person corrects the boxes, and makes the copies again."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stumpc import Error, detect_many
from stumpc.formats.video import read_frames


def boxes(batch):
    return [result.error or result.found.boxes.tolist() for result in batch]


@pytest.mark.parametrize("file", ["boxes.csv", "boxes.jsonl"])
def test_unchanged_boxes_give_the_same_copies(detector, photos, clip, file):
    Path(photos[1]).rename("=1.png")
    Image.new("L", (40, 40)).save("blank.png")
    inputs = [photos[0], "=1.png", "blank.png", clip]
    detect_many(detector, inputs, draw="first").save(file)
    again = detect_many(detector, inputs, draw="second", boxes=file, min_size=(999, 999))
    assert boxes(again) == boxes(detect_many(detector, inputs))
    for first, second in zip(
        *(read_frames(f"{run}/{clip}") for run in ("first", "second")), strict=True
    ):
        assert abs(first.pixels.astype(int) - second.pixels).mean() < 1
    for name in inputs[:-1]:
        assert Path("first", name).read_bytes() == Path("second", name).read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_added_and_removed_boxes_as_a_spreadsheet_saves_them(detector, photos, encoding):
    rows = (
        "Checked;;;;\r\nImage;X;Y;Width;Height\r\nphotos\\0.png;130,5;90;10;10\r\n\r\n1.PNG;;;;\r\n"
    )
    Path("boxes.csv").write_text(rows, encoding)
    with pytest.warns(UserWarning, match=r"no row for photos/2\.png"):
        batch = detect_many(detector, photos[:3], blur="out", cover="solid", boxes="boxes.csv")
    assert [len(found) for found in boxes(batch)] == [1, 0, 1]
    assert not np.asarray(Image.open("out/0.png"))[90:100, 130:140].any()
    assert [len(result.found) for result in detect_many(detector, "out")] == [1, 1, 0]


def test_a_box_for_one_frame_and_one_for_all(detector, clip):
    records = [
        {"image": clip, "boxes": [[130, 90, 20, 20]]},
        {"image": clip, "frame": 7, "boxes": [[10, 10, 20, 20]], "scores": [1, 2]},
    ]
    Path("boxes.jsonl").write_text("\n".join(map(json.dumps, records)))
    batch = detect_many(detector, clip, blur="out", cover="solid", boxes="boxes.jsonl")
    assert [len(found) for found in boxes(batch)] == [1] * 7 + [2]
    first, *_, last = (frame.pixels for frame in read_frames("out/clip.mp4"))
    assert first[90:110, 130:150].max() < 9 < first[10:30, 10:30].mean()
    assert last[10:30, 10:30].max() < 9


def test_a_frame_past_the_end_is_named(detector, photos, clip):
    rows = f"image,frame,x,y,width,height\n{clip},8,1,1,9,9\n{photos[0]},1,1,1,9,9\n"
    Path("boxes.csv").write_text(rows)
    errors = [
        r.error for r in detect_many(detector, [clip, photos[0]], boxes="boxes.csv") if r.error
    ]
    assert errors == [f"boxes are listed for frame {n + 1}, but its last is {n}" for n in (7, 0)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x,y,width,height\nphoto/9.png,1,1,9,9", "no such file"),
        ("image,x,y,width,height\n0.png,1,1,9,", "line 2: a box needs four numbers"),
        ("image,x,y,width,height\n0.png,.1,.1,.2,.2", "line 2: a box is at least a pixel"),
        ("image,x,y,width,height\n0.png,1,1,wide,9", "line 2, column 'width'"),
        ("image,frame,x,y,width,height\n0.png,1.5,1,1,9,9", "line 2: a frame is a whole number"),
        ("image,x,y,width\n0.png,1,1,9", "'height'"),
        ('{"image": "0.png", "boxes": [[1, 1, 9, 9]]}\n{"image": ', "line 2: damaged record"),
    ],
)
def test_a_mistake_is_named_before_any_copy_is_made(detector, photos, text, cause):
    Path("boxes.txt").write_text(text)
    with pytest.raises(Error, match=rf"^boxes\.txt: .*{cause}"):
        detect_many(detector, photos, blur="out", boxes="boxes.txt")
    assert not Path("out").exists()


def test_the_corrections_are_never_overwritten(detector, photos):
    detect_many(detector, photos).save("boxes.csv")
    with pytest.raises(Error, match="would overwrite this input"):
        detect_many(detector, photos, blur="out", boxes="boxes.csv").save("boxes.csv")
