import numpy as np
import pytest

from stumpc.model import Model, Sum, Window, stump
from stumpc.model.graphs import Less
from stumpc.model.validate import validate
from stumpc.trainers.boosting.weak import kernels
from stumpc.trainers.boosting.weak.catalogue import Catalogue
from stumpc.trainers.boosting.weak.pools import PatchPool
from stumpc.trainers.boosting.weak.search import Search
from tests.trainers.scenes import SIDE, marks, textures


@pytest.mark.parametrize(
    ("family", "count"), [("haar", 162_336), ("haar-tilted", 261_600), ("lbp", 8_464)]
)
def test_a_24_pixel_window_has_as_many_features_as_in_opencv(family, count):
    assert len(Catalogue(Window(24, 24), family)) == count


def test_every_feature_is_distinct_and_inside_the_window():
    window = Window(9, 7)
    catalogue = Catalogue(window, "haar-tilted")
    features = [catalogue.feature(number) for number in range(len(catalogue))]
    assert len(set(features)) == len(features)
    validate(Model(window, Sum(tuple(stump(Less(feature, 0), 0, 0) for feature in features))))
    for number in range(0, len(catalogue), 37):
        for near in catalogue.neighbours(np.array([number])):
            assert number in catalogue.neighbours(np.array([near]))


def test_compact_features_weigh_at_most_128_pixels():
    catalogue = Catalogue(Window(24, 24), "haar-extended", compact=True)
    heaviest = 0
    for number in range(0, len(catalogue), 41):
        mask = np.zeros((24, 24))
        for x, y, width, height, weight in catalogue.feature(number).rects:
            mask[y : y + height, x : x + width] += weight
        assert mask.sum() == 0
        heaviest = max(heaviest, mask.clip(0).sum())
    assert heaviest == 128


@pytest.mark.parametrize("family", ["haar-tilted", "lbp"])
def test_the_kernels_see_the_values_of_the_reference(family):
    pool = PatchPool(Window(SIDE, SIDE), textures(300), family)
    weights = np.full(300, 1 / 300)
    for number in range(0, len(pool), len(pool) // 60):
        values = pool.samples.value(pool.feature(number))
        # Labels that only this feature's own values can part without error.
        positive = values % 3 == 0 if family == "lbp" else values > values.mean()
        (gain,) = pool.rater(None, positive, weights, kernels.SQUARES)(np.array([number]))
        assert gain == pytest.approx(1, abs=0.015)


def error_of(test, pool, positive):
    wrong = (pool.samples.answer(test) != positive).mean()
    return min(wrong, 1 - wrong)


def test_the_funnel_comes_close_to_the_exhaustive_search():
    patches = np.concatenate([marks(1500, strength=0.2), textures(1500)])
    pool, positive = PatchPool(Window(SIDE, SIDE), patches), np.arange(3000) < 1500
    quick, full = (
        Search(pool, positive, np.random.default_rng(0), effort).best_test(
            np.ones(3000), kernels.ERROR
        )
        for effort in (0.25, 100)
    )
    assert error_of(quick, pool, positive) <= error_of(full, pool, positive) + 0.005


def test_a_search_keeps_to_the_features_it_is_given():
    patches = np.concatenate([marks(1500), textures(1500)])
    pool, among = PatchPool(Window(SIDE, SIDE), patches), np.arange(0, 9000, 7)
    search = Search(pool, np.arange(3000) < 1500, np.random.default_rng(0), among=among)
    test = search.best_test(np.ones(3000), kernels.SQUARES)
    assert test.feature in {pool.feature(number) for number in among}
