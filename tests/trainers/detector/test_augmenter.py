"""Boxes and landmarks follow the pixels, through the augmenter and the paster."""

import numpy as np
import pytest

from stumpc.data.overlap import intersections, overlaps
from stumpc.trainers.augment.pasting import mosaic
from stumpc.trainers.augment.scenes import Augmenter, Objects, Scene
from stumpc.trainers.clearance import clear_of

POINTS = np.array([[68.0, 54], [92, 54], [80, 66]])
BOX = np.array([50.0, 40, 60, 40])


def oval(corner=(0, 0), size=(160, 120)):
    """A grey oval that fills its box, on black. Its landmarks are red, green and blue."""
    y, x = np.mgrid[: size[1], : size[0]] + 0.5
    x, y = x + corner[0], y + corner[1]
    image = np.zeros((*x.shape, 3), np.uint8)
    image[np.hypot((x - 80) / 30, (y - 60) / 20) < 1] = 128
    for colour, point in zip(255 * np.eye(3), POINTS, strict=True):
        image[np.hypot(x - point[0], y - point[1]) < 5] = colour
    box, points = BOX - (*corner, 0, 0), POINTS - corner
    return Scene(image, size, Objects.upright(box[None], np.zeros(1, int), points[None]))


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1])


def centres_of_colours(image):
    masks = (image[..., channel] > image.min(2).astype(int) + 128 for channel in range(3))
    return np.array([np.argwhere(mask).mean(0)[::-1] + 0.5 for mask in masks])


def augmenter(mirrored=True, **options):
    return Augmenter(256, np.ones(1), np.array([mirrored]), np.array([1, 0, 2]), **options)


def test_boxes_landmarks_and_angles_follow_a_view():
    varied = augmenter(quarter_turns=True, rotation=45, zoom=0.3, stretch=0.1)
    scene, rng, mirrors = oval(), np.random.default_rng(0), 0
    for _ in range(30):
        view = varied.view(scene, scene.pixels(), rng)
        assert abs(bounds(view.source.max(2) > 64) - view.objects.boxes[0]).max() < 2
        (landmarks,), drawn = view.objects.landmarks, centres_of_colours(view.source)
        is_mirrored = abs(drawn[0] - landmarks[0]).max() > 5
        assert abs(drawn[[1, 0, 2] if is_mirrored else [0, 1, 2]] - landmarks).max() < 0.5
        heading = (landmarks[1] - landmarks[0]) @ (1, 1j)
        assert np.angle(heading * np.exp(-1j * view.objects.angles[0])) == pytest.approx(0)
        mirrors += is_mirrored
    assert 8 < mirrors < 22


def test_in_a_mirrored_view_a_class_that_must_not_be_mirrored_is_ignored():
    boxes = np.array([[10.0, 40, 30, 30], [100, 40, 30, 30]])
    objects = Objects.upright(boxes, np.arange(2), np.empty((2, 0, 2)))
    scene, rng = Scene(oval().source, (160, 120), objects), np.random.default_rng(0)
    varied = Augmenter(256, np.ones(2), np.array([True, False]), np.empty(0, int))
    views = [varied.view(scene, scene.pixels(), rng) for _ in range(12)]
    seen = {(v.objects.boxes[0, 0] > 80, *v.objects.class_ids, len(v.ignored)) for v in views}
    assert seen == {(False, 0, 1, 0), (True, 0, 1)}


@pytest.mark.parametrize("size", [30, 70])
def test_boxes_and_landmarks_follow_a_crop_onto_a_mosaic(size):
    crop, nothing = oval((44, 34), (72, 52)), oval().objects[np.empty(0, int)]
    background = Scene(np.zeros((300, 300), np.uint8), (300, 300), nothing)
    scene = mosaic([crop], background, size, np.random.default_rng(size))
    (box,), (landmarks,) = scene.objects.boxes, scene.objects.landmarks
    x, y = (box[:2] - 2).astype(int)
    around = scene.source[y : y + int(box[3]) + 5, x : x + int(box[2]) + 5]
    assert abs(bounds(around.max(2) > 64) + np.array([x, y, 0, 0]) - box).max() < 1.5
    assert abs(centres_of_colours(around) + np.array([x, y]) - landmarks).max() < 1


def test_windows_are_clear_as_their_overlaps_say():
    rng = np.random.default_rng(0)
    windows, boxes, ignored = (rng.integers(1, (300, 300, 60, 60), (n, 4)) for n in (900, 30, 9))
    expected = overlaps(windows, np.vstack([boxes, ignored])).max(1) <= 0.3
    expected &= intersections(windows, ignored).max(1) <= 0.2 * windows[:, 2:].prod(1)
    assert clear_of(windows, boxes, ignored, 0.3).tolist() == expected.tolist()
