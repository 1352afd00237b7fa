import gc
import tracemalloc

import numpy as np
import pytest

from stumpc import Error
from stumpc.tasks.track import Tracker
from tests.clips import frame, stroll

START = 30, 40, 40, 40


def started(**options):
    tracker = Tracker(**options)
    tracker.init(frame(START), START)
    return tracker


@pytest.mark.parametrize("method", ["mcbq", "mcboost", "adaboost"])
def test_it_follows(method):
    tracker = started(method=method)
    for image, box in zip(*stroll(), strict=True):
        assert tracker.update(image) == (True, pytest.approx(box, abs=2.5))  # a window pixel
        assert 0.5 < tracker.confidence <= 1


@pytest.mark.parametrize("last", [24, 76])
def test_it_follows_scale_unless_told_not_to(last):
    free, fixed = started(), started(follow_scale=False)
    for half in np.geomspace(20, last / 2, 60).round().astype(int).tolist() + [last // 2] * 5:
        image = frame((50 - half, 60 - half, 2 * half, 2 * half))
        boxes = free.update(image)[1], fixed.update(image)[1]
    assert boxes[0][2:] == pytest.approx((last, last), rel=0.1)
    assert boxes[1] == pytest.approx(START, abs=2)


def test_the_seed_fixes_the_track_in_grey_or_colour():
    images, _ = stroll(12)
    track = list(map(started().update, images))
    assert track == list(map(started().update, (np.dstack([image] * 3) for image in images)))
    assert track != list(map(started(random_state=1).update, images))


@pytest.mark.parametrize("empty", [frame(), np.zeros((150, 200), np.uint8)], ids=["gone", "blank"])
def test_it_loses_the_target_and_finds_it_elsewhere(empty):
    tracker = started()
    for _ in range(5):
        assert tracker.update(empty) == (False, START)
        assert tracker.lost and 0 <= tracker.confidence < 0.4
    found = [tracker.update(frame((140, 90, 48, 48))) for _ in range(3)]
    assert found == [(True, pytest.approx((140, 90, 48, 48), abs=5))] * 3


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
    assert not started().update(frame(START, look=2))[0]


def test_memory_stays_flat():
    tracker, (images, _) = started(), stroll(12)
    loop, sizes = [*images, frame(), *images[::-1]], []
    tracemalloc.start()
    for repeats in (3, 10):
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
    for options in ({"method": "mil"}, {"n_views": 0}, {"random_state": -1}):
        with pytest.raises(Error, match="must be"):
            Tracker(**options)
