"""Objects at any angle, for models that were trained upright."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.model import Model, ScanPolicy, Sum, Transform
from tests.cell_models import SQUARE, picture, random_detector
from tests.pictures import portrait


@pytest.mark.parametrize("angle", [0, 45, 90, 160, -110])
def test_a_haar_cascade_finds_a_turned_face(detector, angle):
    upright = Image.fromarray(portrait()[:440, 40:480]).reduce(2)
    (x, y, width, height), *_ = detector.detect(upright, min_size=(80, 80)).boxes
    centre = (
        (complex(x + width / 2, y + height / 2) - 110 - 110j) * 1j ** (-angle / 90) + 110 + 110j
    )
    turned = upright.rotate(angle, Image.Resampling.BILINEAR)
    found = detector.detect(turned, min_size=(80, 80), max_angle=180)
    x, y, width, height = found.boxes[0]
    assert abs(complex(x + width / 2, y + height / 2) - centre) < 10
    assert abs((found.angles[0] - angle + 180) % 360 - 180) <= 22.5
    few = detector.detect(turned, min_size=(80, 80), max_angle=30)
    assert (np.abs(few.angles) < 45).all()


@pytest.mark.parametrize("whole", [True, False])
def test_quarter_turns_are_the_transforms_of_a_view(whole):
    dog = random_detector(np.random.default_rng(1), whole=whole).views[1]
    model = Model(SQUARE, Sum(()), policy=ScanPolicy(1.3, max_angle=45), views=(dog,))
    every = replace(dog, transforms=tuple(Transform(turns=turns) for turns in range(4)))
    expected = interpret(replace(model, views=(every,))).detect(picture(), min_neighbors=0)
    found = interpret(model).detect(picture(), min_neighbors=0, max_angle=180)
    assert set(found.angles) == {0, 90, 180, -90}
    for field in ("boxes", "scores", "angles"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


@pytest.mark.parametrize("angle", [-1, 181, float("nan"), "30"])
def test_a_bad_angle_is_refused(detector, angle):
    with pytest.raises(stumpc.Error, match="from 0 to 180"):
        detector.detect(picture(), max_angle=angle)


@pytest.mark.parametrize("shape", [(0, 5, 3), (1, 1, 3), (2, 90, 3)])
def test_a_tiny_image_has_no_objects(detector, shape):
    for each in (detector, interpret(random_detector(np.random.default_rng(1)))):
        assert not len(each.detect(np.zeros(shape, np.uint8), max_angle=180))


def test_a_long_strip_is_refused_before_it_is_turned(detector):
    with pytest.raises(stumpc.Error, match="squarer parts"):
        detector.detect(np.zeros((1, 200_000), np.uint8), max_angle=30)
