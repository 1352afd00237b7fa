"""Weighted samples that stand for the inputs which reach one rule of a model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stumpc.model import Feature, Rule, Test
from stumpc.model.reference import Indices, Outcome, run
from stumpc.model.samples import EVERY, Chosen, Samples

Array = NDArray[Any]


@dataclass(eq=False)
class Traffic(Samples):
    """The `chosen` of some usable samples. Each stands for `weight` inputs."""

    source: Samples
    chosen: Indices
    weight: Array

    def __post_init__(self) -> None:
        self.usable = np.ones(len(self.chosen), bool)

    @classmethod
    def of(cls, samples: Samples, weight: Array) -> Self:
        return cls(samples, np.flatnonzero(samples.usable), weight[samples.usable])

    def value(self, feature: Feature, chosen: Chosen = EVERY) -> Array:
        if len(self) == len(self.source) and isinstance(chosen, slice):
            return self.source.value(feature)
        return self.source.value(feature, self.chosen[chosen])

    def flat(self, chosen: Chosen = EVERY) -> Array:
        return self.source.flat(self.chosen[chosen])

    def outcome(self, rule: Rule) -> Outcome:
        return run(rule, self)

    def where(self, kept: Array) -> "Traffic":
        return Traffic(self.source, self.chosen[kept], self.weight[kept])

    def thinned(self, count: int) -> "Traffic":
        kept, weight = thin(self.weight, count)
        return Traffic(self.source, self.chosen[kept], weight)


def answers(samples: Samples, tests: list[Test]) -> Array:
    """A row of answers for each sample."""
    columns = np.array([samples.answer(test) for test in tests], bool)
    return np.ascontiguousarray(columns.reshape(len(tests), len(samples)).T)


def generator(seed: int = 0) -> np.random.Generator:
    """A stream of our own, or samples made with the same seed would correlate with their split."""
    return np.random.default_rng([seed, 0x57A9C])


def thin(
    weight: Array, count: int, need: Array | None = None, seed: int = 0
) -> tuple[Indices, Array]:
    """Keep about `count` samples without bias: their places, and their new weights.

    The chance of being kept goes with `need`, which is the weight unless it is given.
    """
    if len(weight) <= count:
        return np.arange(len(weight)), weight
    need = weight if need is None else need
    chance = np.minimum(need * (count / need.sum()), 1)
    for _ in range(3):  # hand on the room that the certain samples leave
        chance = np.minimum(chance * (count / chance.sum()), 1)
    # Drawn at random, since evenly spaced picks would follow any pattern in the samples' order.
    kept = np.flatnonzero(generator(seed).random(len(weight)) < chance)
    return kept, weight[kept] / chance[kept]
