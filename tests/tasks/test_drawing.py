from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.formats.encoding import Picture
from stumpc.formats.lettering import lettering
from stumpc.tasks.drawing import class_colour, draw_boxes, draw_detections


@pytest.mark.parametrize("shape", [(40, 50), (40, 50, 3), (40, 50, 4)])
def test_a_box_is_outlined_on_its_inner_edge_in_a_copy(shape):
    image, expected = np.zeros(shape, np.uint8), np.zeros((40, 50, 3), np.uint8)
    expected[5:25, 10:40, 1] = 255
    expected[7:23, 12:38] = 0
    np.testing.assert_array_equal(draw_boxes(image, [[10, 5, 30, 20]]), expected)
    assert not image.any()


def test_no_boxes_give_the_image():
    image = Image.new("RGB", (8, 6), "red")
    np.testing.assert_array_equal(draw_boxes(image, ()), image)


def test_a_label_stands_above_its_box():
    image, box = np.zeros((80, 80), np.uint8), [[10, 40, 30, 30]]
    assert not np.asarray(draw_boxes(image, box, colour="red"))[:40].any()
    assert np.asarray(draw_boxes(image, box, ["face"], colour="red"))[:40, :, 0].any()


@pytest.mark.parametrize(
    ("boxes", "labels", "cause"),
    [
        ([1, 2, 3, 4], None, "rows of four"),
        ([[1, 2, 3, np.nan]], None, "rows of four"),
        ("text", None, "rows of four"),
        (object(), None, "found.boxes"),
        ([[1, 2, 3, 4]], [], "0 labels for 1"),
    ],
)
def test_mistakes_are_named(boxes, labels, cause):
    with pytest.raises(stumpc.Error, match=cause):
        draw_boxes(np.zeros((9, 9), np.uint8), boxes, labels)


def test_what_is_transparent_stays_hidden():
    pixels = np.full((40, 50, 4), 200, np.uint8)
    pixels[30:, :, 3] = 0
    copy = np.asarray(draw_boxes(Image.fromarray(pixels), [[5, 5, 9, 9]]))
    assert not copy[30:].any() and (copy[20:30] == 200).all()
    assert not np.asarray(draw_boxes(pixels, ()))[30:].any()


@pytest.mark.filterwarnings("ignore:a name is spelt in Latin")
@pytest.mark.parametrize(
    "pair",
    ["é ü", "кот пёс", "γάτα σκύλ", "猫 狗", "ねこ いぬ", "개 소", "قطة كلب", "गाय मोर", "แมว หมา"],
)
def test_any_script_is_written_with_letters_and_not_signs_for_missing_ones(pair):
    first, second = (lettering(word, 16) for word in pair.split())
    assert first.getbbox() and second.getbbox() and first.tobytes() != second.tobytes()


def test_a_class_has_its_colour_in_every_picture_and_a_box_shows_its_score():
    def drawn(label, score):
        one, picture = np.ones(1), Picture.of_image(np.zeros((60, 120, 3), np.uint8))
        found = stumpc.Detections(
            np.array([[5, 30, 20, 20]]), score * one, one, one, one, np.array([label])
        )
        draw_detections(picture.canvas(), replace(found, chances=one * np.nan), ["cat", "dog"])
        return picture.samples

    assert tuple(drawn("cat", 1)[49, 10]) == class_colour(0)
    assert tuple(drawn("dog", 1)[49, 10]) == class_colour(1)
    assert (drawn("cat", 1) != drawn("cat", 7))[:30].any()
    assert len(set(map(class_colour, range(100)))) == 100
