"""Tells the samples that a model was trained on. It is surer of them, so they prove no bound."""

from typing import Any

import numpy as np
from scipy.special import chdtr

from stumpc.data.fingerprints import count_trained_on
from stumpc.data.samples import Sample
from stumpc.model import Columns, Ensemble, Model
from stumpc.model.model import TRAINED_ON
from stumpc.optimiser.stages.race import Race
from stumpc.optimiser.traffic import Array

TRAINING_DATA = "the model was trained on these samples, and only new ones can prove a bound"
_FALSE_ALARMS = 1e-4
_FEWEST_ROWS = 5  # that a chi-squared test needs in each cell
_ROWS_FOR_LIKENESS = 10_000
_MOST_SEEN = 0.1  # of the photos


def is_training_data(model: Model, samples: Array | list[Any]) -> bool:
    """Whether the model can tell that it was trained on many of these rows or photos."""
    if isinstance(samples, list):
        seen = count_trained_on(map(Sample, samples), str(model.notes.get(TRAINED_ON, "")))
        return seen > _MOST_SEEN * len(samples)
    if model.leaf_counts is None or not isinstance(model.input, Columns):
        return False
    return _chance_of_so_close_a_fit(model.leaf_counts, model.input, samples) < _FALSE_ALARMS


def _chance_of_so_close_a_fit(trees: Ensemble, columns: Columns, rows: Array) -> float:
    """New rows fill the leaves about as the training rows did, but never so exactly.

    This is the lower tail of a chi-squared test. Trees that part the rows alike say the same, so
    the degrees of freedom are Satterthwaite's.
    """
    ends = np.split(trees.children, trees.starts[1:-1])
    statistic, freedom, parts = 0.0, 0, []
    for children, leaves in zip(ends, Race(trees, columns).leaves(rows)[0], strict=True):
        own = np.unique(~children[children < 0])
        counts = trees.leaves[own, 0].clip(1e-9)
        cell_size = _FEWEST_ROWS * max(counts.sum() / len(rows), 1)
        cells = np.unique((counts.cumsum() - 1).clip(0) // cell_size, return_inverse=True)[1]
        reached = cells[np.searchsorted(own, leaves)]
        given = np.bincount(reached, minlength=cells[-1] + 1)
        both = given + np.bincount(cells, counts)
        share = len(rows) / both.sum()
        squares = (given - share * both) ** 2 + 1 / 12  # whole numbers may agree by luck
        statistic += (squares / (both * share * (1 - share)).clip(0.5)).sum()
        freedom += cells[-1]
        parts.append(reached[:: len(rows) // _ROWS_FOR_LIKENESS + 1])
    likeness = np.array([[_contingency(one, other) for other in parts] for one in parts])
    if likeness.trace() < 1:
        return 1.0
    effective = likeness.trace() ** 2 / likeness.sum()
    return float(chdtr(effective, effective * statistic / freedom))


def _contingency(one: Array, other: Array) -> float:
    """The mean square contingency of two ways to part the rows: the freedom that they share."""
    pairs, counts = np.unique(one << 32 | other, return_counts=True)
    sizes = np.bincount(one)[pairs >> 32] * np.bincount(other)[pairs & 0xFFFFFFFF]
    return float((counts**2 / sizes).sum() - 1)
