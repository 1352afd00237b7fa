import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.tasks.drawing import draw_boxes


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
