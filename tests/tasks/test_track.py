import copy
import gc
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from stumpc import Error
from stumpc.tasks.track import MultiTracker, Tracker
from tests.clips import frame, stroll

START = 30, 40, 40, 40


def started(**options):
    tracker = Tracker(**options)
    tracker.init(frame(START), START)
    return tracker


def settled(image):
    """It has seen how well the target matches when it is there."""
    tracker = Tracker()
    tracker.init(image, START)
    assert all(tracker.update(image)[0] for _ in range(20))
    return tracker


@pytest.mark.parametrize("method", ["mcbq", "mcboost", "adaboost"])
def test_it_follows(method):
    tracker = started(method=method)
    for image, box in zip(*stroll(), strict=True):
        assert tracker.update(image) == (True, pytest.approx(box, abs=3))  # a cell
        assert 0.5 < tracker.confidence <= 1


@pytest.mark.parametrize("last", [24, 76])
def test_it_follows_scale_unless_told_not_to(last):
    free, fixed = started(), started(follow_scale=False)
    for half in np.geomspace(20, last / 2, 60).round().astype(int).tolist() + [last // 2] * 5:
        image = frame((50 - half, 60 - half, 2 * half, 2 * half))
        boxes = free.update(image)[1], fixed.update(image)[1]
    assert boxes[0][2:] == pytest.approx((last, last), rel=0.15)
    assert boxes[1] == pytest.approx(START, abs=2)


def test_it_follows_a_change_of_shape():
    tracker = started()
    for half in [*range(20, 31), 30, 30]:
        for _ in range(4):
            tracker.update(frame((50 - half, 40, 2 * half, 40)))
    assert tracker.box == pytest.approx((20, 40, 60, 40), abs=7)


def test_it_follows_a_turn():
    tracker, scene = Tracker(), Image.fromarray(frame((70, 60, 60, 30)))
    tracker.init(scene, (70, 60, 60, 30))
    assert all(tracker.update(scene.rotate(min(angle, 90)))[0] for angle in range(0, 110, 3))
    assert tracker.box == pytest.approx((85, 45, 30, 60), abs=5)


def track(tracker, images):
    return [(*tracker.update(image), tracker.box, tracker.confidence) for image in images]


def test_the_seed_fixes_the_track_in_grey_or_colour():
    images, _ = stroll(12)
    expected = track(started(), images)
    assert expected == track(started(), (np.dstack([image] * 3) for image in images))
    assert expected == track(copy.deepcopy(started()), images)
    assert expected != track(started(random_state=1), images)


def test_it_keeps_the_conventions_of_cv2():
    images = [np.dstack([image, image // 2, 255 - image]) for image in stroll(6)[0]]
    rgb, bgr = Tracker(), Tracker(order="bgr")
    rgb.init(images[0], START)
    bgr.init(images[0][..., ::-1].copy(), START)
    steps = track(rgb, images)
    assert steps == track(bgr, (image[..., ::-1].copy() for image in images))
    ok, whole, box, _ = steps[-1]
    assert ok is True and [type(number) for number in whole] == [int] * 4
    assert whole == tuple(map(round, box)) != box


def test_it_tells_colours_of_one_brightness_apart():
    def scene(x):
        image = np.full((150, 200, 3), (0, 130, 0), np.uint8)
        image[40:80, x : x + 40] = 255, 0, 0
        return image

    tracker = Tracker()
    tracker.init(scene(30), START)
    assert [tracker.update(scene(x))[1][0] for x in (36, 42, 48)] == pytest.approx(
        [36, 42, 48], abs=1
    )


def twins(*boxes):
    image = frame().copy()
    for x, y, width, height in boxes:
        image[y : y + height, x : x + width] = frame(START)[40:80, 30:70]
    return image


def test_a_look_alike_is_not_taken_for_a_target_that_left():
    tracker = settled(twins(START, (110, 40, 40, 40)))
    assert not any(tracker.update(twins((110 + 2 * t, 40 + 3 * t, 40, 40)))[0] for t in range(20))
    back = twins(START, (150, 100, 40, 40))
    assert tracker.update(back) == (True, pytest.approx(START, abs=2))


def test_several_targets_are_followed_as_each_alone():
    images = [twins((30 + t, 40, 40, 40), (120, 90 - 2 * t, 40, 40)) for t in range(12)]
    several, alone = MultiTracker(n_views=3), [Tracker(n_views=3), Tracker(n_views=3)]
    for tracker, box in zip(alone, (START, (120, 90, 40, 40)), strict=True):
        tracker.init(images[0], box)
        assert several.add(images[0], box).box == box
    for image in images:
        assert several.update(image) == [tracker.update(image) for tracker in alone]
    del several.trackers[0]
    assert several.update(images[-1]) == [(True, pytest.approx((120, 68, 40, 40), abs=1))]


def test_it_starts_without_the_heavy_libraries():
    script = "import sys, stumpc.tasks.track.clip; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "scipy", "sklearn"} & set(loaded)


@pytest.mark.parametrize("empty", [frame(), np.zeros((150, 200), np.uint8)], ids=["gone", "blank"])
def test_it_loses_the_target_and_finds_it_elsewhere(empty):
    tracker = settled(frame(START))
    for _ in range(5):
        assert tracker.update(empty) == (False, pytest.approx(START, abs=2))
        assert tracker.lost and 0 <= tracker.confidence < 0.5
    found = [tracker.update(frame((140, 90, 48, 48))) for _ in range(8)]
    assert found[-3:] == [(True, pytest.approx((140, 90, 48, 48), abs=5))] * 3


def test_a_target_that_walks_out_is_lost():
    tracker = started()
    found = [tracker.update(frame((x, 40, 40, 40)))[0] for x in range(30, -80, -4)]
    assert all(found[:9]) and not any(found[-10:])


def test_labelled_frames_teach_views():
    tracker, other = Tracker(), (120, 80, 40, 40)
    tracker.init(frame(START), START, [(frame(other, look=2), other)])
    views = []
    for look in (1, 2, 1, 2):
        assert tracker.update(frame(START, look)) == (True, pytest.approx(START, abs=2))
        views.append(tracker.view)
    assert views in ([0, 1, 0, 1], [1, 0, 1, 0])
    assert not settled(frame(START)).update(frame(START, look=2))[0]


def test_memory_stays_flat():
    tracker, (images, _) = started(), stroll(12)
    loop, sizes = [*images, frame(), *images[::-1]], []
    tracemalloc.start()
    for repeats in (2, 4):
        for image in loop * repeats:
            tracker.update(image)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 150_000


@pytest.mark.parametrize(
    ("box", "complaint"),
    [
        ((500, 10, 40, 40), "outside the 200x150 frame"),
        ((-30, 10, 40, 40), "outside"),
        ((0, 0, 1e200, 1e200), "outside"),
        ((10, 10, 0, 40), "at least 4 pixels"),
        ((10, 10, np.nan, 40), "four numbers"),
        ((10, 10, 40), "four numbers"),
        (None, "four numbers"),
    ],
)
def test_a_bad_box_is_named(box, complaint):
    with pytest.raises(Error, match=complaint):
        Tracker().init(frame(), box)


@pytest.mark.parametrize("box", [(0, 0, 200, 150), (-10, 120, 40, 35), (50, 50, 4, 90)])
def test_an_awkward_box_holds_still(box):
    tracker = Tracker()
    tracker.init(frame(), box)
    assert tracker.update(frame()) == (True, pytest.approx(box, abs=5))


def test_other_mistakes_are_named():
    with pytest.raises(Error, match="call init"):
        Tracker().update(frame())
    with pytest.raises(Error, match="flat"):
        Tracker().init(np.zeros((99, 99), np.uint8), START)
    with pytest.raises(Error, match="is 200x100, but the first was 200x150"):
        started().update(frame()[:100])
    for options in ({"method": "mil"}, {"n_views": 0}, {"random_state": -1}, {"order": "grb"}):
        with pytest.raises(Error, match="must be"):
            Tracker(**options)


def test_the_keywords_and_arrays_of_cv2():
    cv2 = pytest.importorskip("cv2")
    images, boxes = stroll(3)
    first, *rest = (np.dstack([image, image // 2, ~image]) for image in images)
    plain, named, on_card = (Tracker(order="bgr") for _ in range(3))
    plain.init(frame=first, box=boxes[0])
    named.init(image=first, boundingBox=boxes[0])
    on_card.init(cv2.UMat(first), boxes[0])
    for image in rest:
        assert (
            plain.update(frame=image)
            == named.update(image=image)
            == on_card.update(cv2.UMat(image))
        )
        assert plain.confidence == named.confidence == on_card.confidence > 0
