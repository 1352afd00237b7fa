"""Where to leave a prefilter early: a floor for each step, that trades path against errors.

Ceilings are the floors of the negated prefilter, with the classes swapped.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stumpc.optimiser.traffic import Array
from stumpc.trainers.jit import kernel

NO_FLOOR = -(2**15)
_COPIES = 30_000
_FITTED_FAIRLY = 16  # the first steps overfit less, so the noise builds up over this many


class Runs(NamedTuple):
    """How weighted samples fare on a prefilter of stumps that has no floors yet."""

    totals: Array  # [step, sample]: the running totals, which are small whole numbers
    weight: Array  # [sample]: its share of the inputs that should leave
    afterwards: Array  # [sample]: the tests that it takes if it outlasts the prefilter
    value: Array  # [sample]: its share of the inputs that should stay


def runs(
    leaving: Array, weight: Array, afterwards: Array, staying: Array, value: Array,
    noise: float, rng: np.random.Generator,
) -> Runs:  # fmt: skip
    """`leaving` and `staying` are the two classes' votes, as [step, sample].

    The prefilter was fitted to these samples, so unseen ones will come closer to the floors. Copies
    of those that should stay allow for that: a share `noise` of their votes is the other class's.
    """
    own, other = (
        votes[:, rng.choice(len(shares), _COPIES, p=shares / shares.sum())]
        for votes, shares in ((staying, value), (leaving, weight))
    )
    swapping = noise * np.minimum(np.arange(len(own)) / _FITTED_FAIRLY, 1)
    copies = np.where(rng.random(own.shape) < swapping[:, None], other, own)
    return Runs(
        np.ascontiguousarray(np.hstack([leaving, copies]).cumsum(0, np.int16)),
        np.r_[weight / weight.sum(), np.zeros(_COPIES)],
        np.r_[afterwards, np.zeros(_COPIES)],
        np.r_[np.zeros(len(weight)), np.full(_COPIES, 1 / _COPIES)],
    )


def ever_bolder(runs: Runs, bound: float) -> Iterator[Array]:
    """Sets of floors, from far below any sample that should stay to heedless of them."""
    price = 100.0 * _COPIES
    floors = fit_floors(runs, price, np.full(len(runs.totals), NO_FLOOR))
    drift = np.abs(np.diff(runs.totals[:, -1000:], axis=0, prepend=0)).mean(1).cumsum()
    for share in (0.5, 0.25, 0.12, 0.06, 0.03):
        yield np.maximum(floors - (share * drift).astype(int), NO_FLOOR)
    while price > 1:
        yield floors
        # Small steps are worth their time only near the bound.
        near = runs.value @ leaves(runs.totals, floors) > bound / 10
        price /= 1.2 if near else 2
        floors = fit_floors(runs, price, floors, 1)


def ending_at(last: int, runs: Runs, bound: float) -> Iterator[Array]:
    """Sets of floors whose last one rises to `last`, before any other does."""
    floors = np.full(len(runs.totals), NO_FLOOR)
    for short in (64, 32, 16, 8, 4, 2, 1, 0):
        yield np.r_[floors[:-1], last - short]
    safe = runs.totals[-1] >= last  # the others are lost at the end anyway
    early = runs._replace(afterwards=np.zeros(len(safe)), value=runs.value * safe)
    for floors in ever_bolder(early, bound / 10):
        yield np.r_[floors[:-1], last]


def leaves(totals: Array, floors: Array) -> Array:
    return np.asarray((totals < floors[:, None].astype(totals.dtype)).any(0))


@kernel
def fit_floors(runs: Runs, price: float, floors: Array, sweeps: int = 3) -> Array:
    """Minimise mean path + `price` x loss by backward coordinate descent, starting at `floors`."""
    totals, weight, afterwards, value = runs
    floors, fine = floors.copy(), price * value
    for _ in range(sweeps):
        leaves_at = np.full(len(weight), len(floors), np.int16)
        for step in range(len(floors) - 1, -1, -1):
            for sample, total in enumerate(totals[step]):
                leaves_at[sample] = step if total < floors[step] else leaves_at[sample]
        going_on = weight * afterwards  # the cost of a sample that does not leave at this step
        for step in range(len(floors) - 1, -1, -1):
            here = np.flatnonzero(leaves_at >= step)
            floors[step] = _best_floor(totals[step][here], going_on[here] - fine[here])
            for sample, total in enumerate(totals[step]):
                rest = fine[sample] if total < floors[step] else going_on[sample]
                going_on[sample] = weight[sample] + rest
    return floors


@kernel
def _best_floor(totals: Array, savings: Array) -> int:
    if not len(totals):
        return NO_FLOOR
    lowest = np.int64(totals.min())
    below = np.zeros(totals.max() - lowest + 2)
    for sample in range(len(totals)):
        below[totals[sample] - lowest + 1] += savings[sample]
    best = np.cumsum(below).argmax()
    return int(lowest + best) if best else NO_FLOOR
