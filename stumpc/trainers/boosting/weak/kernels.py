"""The inner loops of the search: bin one feature, total the weights by bin, rate the best cut.

Planes are indexed [point, sample]. Each feature is rated by one thread from start to end, so the
number of threads cannot change a result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.trainers.jit import kernel

Array = NDArray[Any]

# What a split is rated by: squared error (gentle), Schapire and Singer's Z (real), or the
# weighted error of a stump with opposite votes (discrete).
SQUARES, OVERLAP, ERROR = range(3)
HAAR_BINS = 32
_SPAN = 2.25  # the Haar bins cover this many deviations on each side of the mean
_LANES = 64
_TINY = np.float32(1e-12)


@kernel
def gather(rows: Array, chosen: Array) -> Array:
    """`rows[chosen].T`, contiguous."""
    planes = np.empty((rows.shape[1], len(chosen)), rows.dtype)
    for start in range(0, len(chosen), 16):
        block = chosen[start : start + 16].astype(np.uint64)
        for point in range(rows.shape[1]):
            for lane in range(len(block)):
                planes[point, np.uint64(start + lane)] = rows[block[lane], point]
    return planes


@kernel
def _gain(no: Any, yes: Any, all_no: Any, all_yes: Any, criterion: int) -> Any:
    """How good it is to part this much negative and positive weight from the rest."""
    zero = np.float32(0)
    other_no, other_yes = max(all_no - no, zero), max(all_yes - yes, zero)
    lead, other_lead = yes - no, other_yes - other_no
    if criterion == ERROR:
        return abs(lead - other_lead) * np.float32(min(no + yes, other_no + other_yes) > 0)
    if criterion == OVERLAP:
        return np.float32(1) - np.sqrt(no * yes) - np.sqrt(other_no * other_yes)
    return lead * lead / (yes + no + _TINY) + other_lead * other_lead / (
        other_yes + other_no + _TINY
    )


@kernel
def cut_gains(no: Array, yes: Array, criterion: int, gains: Array) -> None:
    """Rate the cut after each place, given running totals of negative and positive weight."""
    all_no, all_yes = no[-1], yes[-1]
    for place in range(len(gains)):
        gains[place] = _gain(no[place], yes[place], all_no, all_yes, criterion)


@kernel
def _total_by_slot(slots: Array, weights: Array, totals: Array) -> None:
    totals[:] = 0
    for sample in range(len(slots)):
        totals[slots[sample]] += weights[sample]


@kernel
def _best_cut(totals: Array, criterion: int, gains: Array) -> Any:
    """`totals` holds the negative weight of each bin, then the positive."""
    no, yes = totals[: len(gains)], totals[len(gains) :]
    below_no, below_yes = no[0], yes[0]
    for place in range(1, len(gains)):
        below_no, below_yes = below_no + no[place], below_yes + yes[place]
        no[place], yes[place] = below_no, below_yes
    cut_gains(no, yes, criterion, gains)
    best = gains[0]
    for place in range(len(gains)):
        best = max(best, gains[place])
    return best


@kernel
def rate_columns(
    columns: Array, codes: Array, positive: Array, weights: Array, criterion: int
) -> Array:
    """The best gain of each column, from its bin codes."""
    rating = np.zeros(len(columns))
    slots, totals, gains = np.empty(len(weights), np.uint16), np.empty(512), np.empty(256)
    for index, column in enumerate(columns):
        for sample in range(len(slots)):
            slots[sample] = codes[column, sample] + 256 * positive[sample]
        _total_by_slot(slots, weights, totals)
        if codes[column].any():
            rating[index] = _best_cut(totals, criterion, gains)
    return rating


@kernel
def _corners(place: Array, rect: Array) -> tuple[Any, Any, Any, Any]:
    origin, across, down = place[1], place[2], place[3]
    a = origin + rect[0] * across + rect[1] * down
    b, c = a + rect[2] * across, a + rect[3] * down
    return np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(b + c - a)


@kernel
def haar_values(planes: Array, norm: Array, place: Array, rects: Array, values: Array) -> None:
    a, b, c, d = _corners(place, rects[0])
    e, f, g, h = _corners(place, rects[1])
    weight = np.float32(rects[1, 4])
    for i in range(len(values)):
        whole = np.int32(planes[a, i] - planes[b, i] - planes[c, i] + planes[d, i])
        part = np.int32(planes[e, i] - planes[f, i] - planes[g, i] + planes[h, i])
        values[i] = (weight * np.float32(part) - np.float32(whole)) * norm[i]
    if rects[2, 4]:
        e, f, g, h = _corners(place, rects[2])
        for i in range(len(values)):
            part = np.int32(planes[e, i] - planes[f, i] - planes[g, i] + planes[h, i])
            values[i] += weight * np.float32(part) * norm[i]


@kernel
def _moments(values: Array) -> tuple[Any, Any]:
    """The sum and the sum of squares. Many running sums let vectors add them in a fixed order."""
    sums = np.zeros((2, _LANES), np.float32)
    for start in range(0, len(values), _LANES):
        for lane in range(min(_LANES, len(values) - start)):
            value = values[np.uint64(start + lane)]
            sums[0, lane] += value
            sums[1, lane] += value * value
    return sums[0].sum(), sums[1].sum()


@kernel
def _bin_evenly(values: Array, offsets: Array, slots: Array) -> None:
    total, squares = _moments(values)
    mean = total / len(values)
    deviation = np.sqrt(max(squares / len(values) - mean * mean, _TINY))
    scale = np.float32(HAAR_BINS / (2 * _SPAN) / deviation)
    shift = np.float32(HAAR_BINS / 2 - mean * scale)
    for i in range(len(values)):
        level = min(max(values[i] * scale + shift, np.float32(0)), np.float32(HAAR_BINS - 1))
        slots[i] = np.int32(level) + offsets[i]


@kernel
def rate_haar(
    places: Array, shapes: Array, planes: Array, norm: Array,
    positive: Array, weights: Array, criterion: int,
) -> Array:  # fmt: skip
    """The best gain of each Haar feature. A place is its shape, origin and two cell steps."""
    rating = np.empty(len(places))
    values, slots = np.empty(len(weights), np.float32), np.empty(len(weights), np.uint32)
    totals, gains = np.empty(2 * HAAR_BINS, np.float32), np.empty(HAAR_BINS, np.float32)
    offsets = (positive * HAAR_BINS).astype(np.int32)
    for index in range(len(places)):
        haar_values(planes, norm, places[index], shapes[places[index, 0]], values)
        _bin_evenly(values, offsets, slots)
        _total_by_slot(slots, weights, totals)
        rating[index] = _best_cut(totals, criterion, gains)
    return rating


@kernel
def _best_set(totals: Array, criterion: int) -> Any:
    """Rate the set of the codes that hold more than their share of the positive weight."""
    no, yes = totals[:256], totals[256:]
    all_no, all_yes = no.sum(), yes.sum()
    inside_no = inside_yes = np.float32(0)
    for code in range(256):
        inside = np.float32(yes[code] * all_no > no[code] * all_yes)
        inside_no += inside * no[code]
        inside_yes += inside * yes[code]
    return _gain(inside_no, inside_yes, all_no, all_yes, criterion)


@kernel
def rate_lbp(
    places: Array, cells: Array, planes: Array, positive: Array, weights: Array, criterion: int
) -> Array:
    """The gain of each LBP feature. `cells` are the centre, then the ring."""
    rating = np.empty(len(places))
    centre, slots = np.empty(len(weights), np.int32), np.empty(len(weights), np.uint32)
    totals = np.empty(512, np.float32)
    for index in range(len(places)):
        a, b, c, d = _corners(places[index], cells[0])
        for i in range(len(slots)):
            centre[i] = planes[a, i] - planes[b, i] - planes[c, i] + planes[d, i]
            slots[i] = positive[i]
        for cell in range(1, len(cells)):
            a, b, c, d = _corners(places[index], cells[cell])
            for i in range(len(slots)):
                outer = np.int32(planes[a, i] - planes[b, i] - planes[c, i] + planes[d, i])
                slots[i] = 2 * slots[i] + (outer >= centre[i])
        _total_by_slot(slots, weights, totals)
        rating[index] = _best_set(totals, criterion)
    return rating
