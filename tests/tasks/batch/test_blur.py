import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from stumpc import Error, detect_many
from stumpc.data.overlap import intersections
from stumpc.formats.encoding import Picture
from stumpc.formats.video import read_frames
from stumpc.model import ScanPolicy
from stumpc.tasks.blurring import bridging, cautious_threshold, cover_boxes


def bridged(boxes_of_frames, reach=5):
    covers = []
    with bridging(lambda frame, boxes: covers.append((frame, boxes)), reach) as add:
        for number, boxes in enumerate(boxes_of_frames):
            add(number, boxes)
    assert [frame for frame, _ in covers] == list(range(len(boxes_of_frames)))
    return [boxes for _, boxes in covers]


def test_no_detail_is_left_in_a_box_and_the_rest_is_untouched():
    noise = np.random.default_rng(0).integers(0, 256, (100, 120, 3), np.uint8)
    picture = Picture.of_image(noise)
    cover_boxes(picture.canvas(), [[20, 30, 40, 40], [100, -20, 50, 50], [500, 0, 9, 9]])
    blurred = picture.samples
    assert blurred[30:70, 20:60].std() < 8 and blurred[:30, 100:].std() < 12
    np.testing.assert_array_equal(blurred[80:], noise[80:])


@pytest.mark.parametrize("cover", ["blur", "solid"])
def test_lettering_in_the_transparency_is_covered_and_a_cut_out_keeps_its_outline(cover):
    pen = ImageDraw.Draw(image := Image.new("RGBA", (300, 80)))
    pen.text((30, 25), "AB 12", "black", font_size=30)
    pen.ellipse((220, 15, 270, 65), "tan")
    picture, before = Picture.of_image(image), np.asarray(image)[:, :, 3]
    cover_boxes(picture.canvas(), [[30, 28, 85, 28], [220, 15, 50, 50]], cover)
    after = picture.samples[:, :, 3].astype(int)
    assert abs(np.diff(after[28:56, 30:115])).max() < 10
    np.testing.assert_array_equal(after[:, 150:], before[:, 150:])


def test_blurred_photos_show_no_face_even_in_their_metadata(detector, photos):
    thumbnail = io.BytesIO()
    (photo := Image.open(photos[0])).save(thumbnail, "JPEG")
    exif = Image.Exif()
    exif[0x927C] = thumbnail.getvalue()
    photo.save("photos/own.jpg", exif=exif, comment=thumbnail.getvalue())
    photo.save("photos/pair.jpg", "MPO", save_all=True, append_images=[photo])
    assert all(len(result.found) for result in detect_many(detector, "photos", blur="out"))
    assert [len(result.found) for result in detect_many(detector, "out")] == [0] * 8
    for name in ("own", "pair"):
        assert Path(f"out/{name}.jpg").read_bytes().count(b"\xff\xd8\xff") == 1


def test_a_blurred_video_has_every_frame_and_no_face(detector, clip):
    assert all(len(result.found) for result in detect_many(detector, clip, blur="out"))
    assert [len(detector.detect(frame.pixels)) for frame in read_frames("out/clip.mp4")] == [0] * 8


def test_drawing_and_blurring_keep_apart(detector, photos, clip):
    for name in (photos[0], clip):
        for _ in range(2):
            list(detect_many(detector, name, blur="out"))
        with pytest.raises(Error, match="so it is kept"):
            detect_many(detector, name, draw="out")
    with pytest.raises(Error, match="either draws or blurs"):
        detect_many(detector, clip, draw="a", blur="b")


@pytest.mark.parametrize("speed", [0, 3, 18])
def test_a_moving_object_stays_covered_while_it_is_missed(speed):
    path = np.array([[speed * time, 50, 40, 40] for time in range(20)], float)
    other = [900, 400, 40, 40]
    covers = bridged([[other] if 6 <= n < 11 else [box, other] for n, box in enumerate(path)])
    for box, cover in zip(path, covers, strict=True):
        assert intersections(box[None], cover).max() == pytest.approx(40 * 40)


def test_an_object_that_is_always_found_leaves_no_trail():
    assert {len(cover) for cover in bridged([[[15 * n, 0, 40, 40]] for n in range(20)])} == {1}


def test_the_cover_comes_before_the_first_sighting_and_ends_after_the_last():
    covers = bridged([[[0, 0, 40, 40]] if n == 7 else [] for n in range(15)])
    assert [len(cover) for cover in covers] == [0] * 2 + [1] * 11 + [0] * 2


@pytest.mark.parametrize(
    ("usual", "calibration", "cautious"),
    [
        (3, (), 2),
        (1, (), 1),
        (0, (), 0),
        (20, (), 12),
        (25, ((0, 0.0), (10, 0.05), (20, 0.15), (30, 0.9)), 15),
        (10, ((0, 0.0), (10, 0.05), (20, 0.15)), 6),
        (10, ((0, 0.3), (20, 0.9)), 1),
    ],
)
def test_blurring_has_a_lower_threshold(usual, calibration, cautious):
    assert cautious_threshold(ScanPolicy(min_neighbors=usual, calibration=calibration)) == cautious


def test_the_lower_threshold_holds_only_for_blurring_by_default(detector, photos):
    runs = {"blur": "a"}, {"draw": "b"}, {"blur": "a", "min_neighbors": 9}
    used = [detect_many(detector, photos, **run).options["min_neighbors"] for run in runs]
    assert used == [2, 3, 9]


def test_a_solid_cover_is_black(detector, photos):
    (result,) = detect_many(detector, photos[0], blur="out", cover="solid")
    (x, y, width, height), copy = result.found.boxes[0], np.asarray(Image.open("out/0.png"))
    assert not copy[y : y + height, x : x + width].any()
    np.testing.assert_array_equal(copy[:, -40:], np.asarray(Image.open(photos[0]))[:, -40:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"blur": "a", "cover": "stars"}, "must be blur or solid"),
        ({"draw": "a", "cover": "solid"}, "needs a folder to blur"),
        ({"keep_sound": True}, "only copies keep sound"),
    ],
)
def test_options_that_would_do_nothing_are_refused(detector, photos, options, cause):
    with pytest.raises(Error, match=cause):
        detect_many(detector, photos, **options)


def test_a_face_in_oblong_pixels_is_covered(detector, photos):
    photo = Image.open(photos[0])
    photo.resize((photo.width, photo.height // 2)).save("fax.tif", dpi=(200, 100))
    (result,) = detect_many(detector, "fax.tif", blur="out")
    expected = detector.detect(photo).boxes * [1, 0.5, 1, 0.5]
    np.testing.assert_allclose(result.found.boxes, expected, atol=4)
    photo.save("wrong.tif", dpi=(300, 100))
    (result,) = detect_many(detector, "wrong.tif", blur="out")
    assert detector.detect(photo, min_neighbors=2).boxes[0].tolist() in result.found.boxes.tolist()
