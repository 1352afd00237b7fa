import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stumpc import Error, detect_many
from stumpc.tasks.drawing import draw_boxes


def files(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*.png")}


def test_images_of_one_name_get_a_copy_each(detector, photos):
    Path("other").mkdir()
    shutil.copy(photos[5], "other/0.png")
    Image.open(photos[3]).convert("L").save("other/0.pgm")
    results = list(detect_many(detector, [photos[0], "other"], draw="out"))
    copies = ["photos/0.png", "other/0.pgm.png", "other/0.png"]
    assert set(files("out")) == set(copies)
    for result, copy in zip(results, copies, strict=True):
        expected = draw_boxes(result.image, result.found.boxes, [f"{result.found.scores[0]:.1f}"])
        np.testing.assert_array_equal(Image.open(f"out/{copy}"), expected)
    shutil.copy(photos[0], "other/0.pgm.png")
    with pytest.raises(Error, match="would share one copy"):
        detect_many(detector, "other", draw="out")


@pytest.mark.parametrize("folder", ["photos", "link", "linked", "photos/sub"])
def test_no_input_is_overwritten(detector, photos, folder):
    Path("link").symlink_to("photos")
    Path("linked").mkdir()
    Path("linked/0.png").symlink_to("../photos/4.png")
    Path("photos/sub").mkdir()
    shutil.copy(photos[5], "photos/sub/0.png")
    before = files("photos")
    with pytest.raises(Error, match="would overwrite this input"):
        list(detect_many(detector, "photos", draw=folder))
    assert files("photos") == before


def test_copies_inside_an_input_are_not_scanned_next_time(detector, photos):
    for _ in range(2):
        assert [result.image for result in detect_many(detector, ".", draw="out")] == photos
    assert len(files("out")) == len(photos)


def test_a_copy_that_cannot_be_written_stops_the_batch(detector, photos):
    Path("out/2.png").mkdir(parents=True)
    with pytest.raises(Error, match=r"out/2\.png: this is a folder"):
        list(detect_many(detector, "photos", draw="out"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif", "webp", "gif"])
def test_a_copy_in_any_format_is_known_again_and_a_backup_is_not(detector, photos, suffix):
    name = f"photo.{suffix}"
    Image.open(photos[0]).resize((900, 600)).save(name)
    for _ in range(2):
        assert not next(iter(detect_many(detector, name, draw="out"))).error
        assert Image.open(f"out/{name}").convert("L").size == (900, 600)
    Path("out", name).write_bytes(Path(name).read_bytes())
    with pytest.raises(Error, match="not an annotated copy"):
        detect_many(detector, name, draw="out")
