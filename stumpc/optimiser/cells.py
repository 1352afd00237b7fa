"""Cells: the ranges of a feature's values that no test on that feature tells apart.

They say what one answer implies about the other tests, for thresholds, sets and NaN alike.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from stumpc.model import Feature, Graph, Less, Test
from stumpc.model.samples import EVERY, Chosen, Samples
from stumpc.optimiser.traffic import Array


class Cells(Samples):
    """One value from each cell of some tests on one feature, so `answer` goes cell by cell."""

    def __init__(self, tests: Iterable[Test]) -> None:
        tests = list(tests)
        starts = {-np.inf}
        for test in tests:
            if isinstance(test, Less):
                starts.add(test.threshold)
            else:
                # Cutting toward zero makes everything above -1 and below 1 a zero.
                starts.update(member or np.nextafter(-1, 0) for member in test.members)
                starts.update(member + 1 for member in test.members)
        self._values = np.array([*sorted(starts), np.nan])
        codes = np.array([self.answer(test) for test in tests])
        self._values = self._values[np.sort(np.unique(codes, axis=1, return_index=True)[1])]
        self.usable = np.ones(len(self._values), bool)

    def value(self, feature: Feature, chosen: Chosen = EVERY) -> Array:
        return self._values[chosen]


def by_feature(tests: Iterable[Test]) -> dict[Feature, list[Test]]:
    """The distinct tests on each feature."""
    grouped = defaultdict(list)
    for test in dict.fromkeys(tests):
        grouped[test.feature].append(test)
    return grouped


def still_reachable(term: Graph[float], tests: list[Test]) -> Array:
    """[test, answer, leaf]: can the leaf be reached after that answer, on their one feature?"""
    own = [node.test for node in term.nodes if node.test.feature == tests[0].feature]
    cells = Cells(dict.fromkeys([*tests, *own]))
    arriving = np.zeros((len(term.nodes) + len(term.leaves), len(cells)), bool)
    arriving[0] = True
    for index, (test, yes, no) in enumerate(term.nodes):
        on_feature = test in own
        answer = cells.answer(test) if on_feature else cells.usable
        arriving[yes] |= arriving[index] & answer
        arriving[no] |= arriving[index] & (answer ^ on_feature)
    at_leaves = arriving[: len(term.nodes) - 1 : -1]
    answers = np.array([cells.answer(test) for test in tests])
    reachable: Array = np.stack([~answers, answers], axis=1) @ at_leaves.T
    return reachable
