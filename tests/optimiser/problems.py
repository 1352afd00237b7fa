"""Small models with samples, for the optimiser's tests."""

import numpy as np

from stumpc.model import All, Column, Columns, Haar, Less, Model, Rect, Sum, Window, stump


def voters(weights, threshold=0.0):
    """One stump on each column: 1 votes for, and 0 against."""
    terms = (stump(Less(Column(i), 0.5), -float(w), float(w)) for i, w in enumerate(weights))
    return Model(Columns(len(weights)), Sum(tuple(terms), threshold))


def noisy_copies(rng, count, columns, positives=0.2):
    """Rows of 0 and 1, whose columns are more or less faithful copies of a hidden class."""
    hidden = rng.random((count, 1)) < positives
    return 1.0 * (hidden ^ (rng.random((count, columns)) < np.linspace(0.1, 0.4, columns)))


def graded_rows(rng, count, columns=30, positives=0.15):
    """Rows of real numbers around 0.5, for the same stumps."""
    hidden = rng.random((count, 1)) < positives
    return rng.normal(0.2 + 0.6 * hidden, 0.4, (count, columns))


def _brighter_than(x, y):
    """Is the middle of the window brighter than this part of it?"""
    feature = Haar((Rect(4, 4, 4, 4, 1.0), Rect(x, y, 2, 2, -4.0)))
    return stump(Less(feature, 0.15), 0.0, 1.0)


_RIM = [(x, y) for x in range(0, 12, 2) for y in range(0, 12, 2) if {x, y} & {0, 10}]
_STAGES = (
    Sum(tuple(_brighter_than(*p) for p in _RIM[::2]), 3),
    Sum(tuple(_brighter_than(*p) for p in _RIM), 19),
)
SQUARES = Model(Window(12, 12), All(_STAGES))


def photos_of_squares(rng, count):
    photos = rng.integers(0, 120, (count, 64, 64), dtype=np.uint8)
    for photo in photos:
        for x, y in rng.integers(8, 14, (4, 2)) + 32 * np.array([(0, 0), (0, 1), (1, 0), (1, 1)]):
            photo[y : y + 9, x : x + 9] += np.uint8(rng.integers(60, 130))
    return list(photos)
