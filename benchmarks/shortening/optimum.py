"""The shortest mean path that any exact tree has for a sum of threshold stumps, on given samples.

Dynamic programming over boxes, one interval of cells for each feature. It shares no code with the
optimiser, which it is there to judge. Fourteen stumps on different features make 3^14 boxes.
"""

from collections import defaultdict
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from stumpc.model import Less, Model, Sum
from stumpc.model.samples import prepare


def shortest_mean_path(model: Model, data: NDArray[Any]) -> float:
    assert isinstance(model.rule, Sum)
    samples = prepare(model.input, data)
    stumps, bias = defaultdict(list), model.rule.bias
    for term in model.rule.terms:
        if not term.nodes:
            bias += term.leaves[0]
            continue
        ((test, yes, no),) = term.nodes
        assert isinstance(test, Less)
        stumps[test.feature].append((test.threshold, term.leaves[~yes], term.leaves[~no]))
    values, cells = [], []
    for feature, group in stumps.items():
        cuts = sorted({threshold for threshold, _, _ in group})
        steps = [sum(yes if x < cut else no for cut, yes, no in group) for x in (-np.inf, *cuts)]
        values.append(np.array(steps))
        value = samples.value(feature)[samples.usable].astype(float)
        cells.append(np.searchsorted(cuts, value, side="right"))
    sizes = np.array([len(steps) for steps in values])
    mass = np.zeros(sizes * (sizes + 1) // 2)
    np.add.at(mass, tuple(cells), 1 / len(data))
    padded = np.array([np.resize(steps, sizes.max()) for steps in values])
    return float(_solve(sizes, padded, mass.ravel(), model.rule.threshold - bias))


@numba.njit
def _solve(sizes: Any, values: Any, mass: Any, threshold: float) -> Any:
    """Intervals are numbered by length and then by start, so a box comes after all its parts."""
    counts = sizes * (sizes + 1) // 2
    strides = len(mass) // np.cumprod(counts)
    cost = np.zeros(len(mass))
    for box in range(len(mass)):
        low, high, best = 0.0, 0.0, np.inf
        for axis, size in enumerate(sizes):
            start, length = (own := box // strides[axis] % counts[axis]), 1
            while start > size - length:
                start, length = start - (size - length + 1), length + 1
            low += values[axis, start : start + length].min()
            high += values[axis, start : start + length].max()
            for cut in range(1, length):
                left = box + strides[axis] * (_number(start, cut, size) - own)
                right = box + strides[axis] * (_number(start + cut, length - cut, size) - own)
                mass[box] = mass[left] + mass[right]
                best = min(best, cost[left] + cost[right])
        if low < threshold <= high:
            cost[box] = mass[box] + best
    return cost[-1]


@numba.njit
def _number(start: int, length: int, size: int) -> int:
    return (length - 1) * (2 * size - length + 2) // 2 + start
