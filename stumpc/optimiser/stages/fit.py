"""Choose where stages end and the lead that lets a row leave each, trading time against errors."""

from typing import NamedTuple

import numpy as np

from stumpc.optimiser.stages.cost import Costs
from stumpc.optimiser.stages.race import Standings
from stumpc.optimiser.traffic import Array

_GROWTH = 1.18  # from one possible end of a stage to the next
_BINS, _BIN_WIDTH = 400, 0.025  # in the logarithm of the lead
_BLUR = 0.1  # likewise: unseen rows go wrong at about the leads that these do, not at the same
_OVERSPENT = 2  # no trial will pass a fit that spends its bounds so many times


class Candidate(NamedTuple):
    spent: float  # the share of the bounds, on the rows that it was fitted to
    cost: float
    leads: Array


class _Risks(NamedTuple):
    fines: Array  # [stage, row]: for leaving there
    doubts: Array  # [stage, bin]: for errors that no sample shows
    is_kept: Array  # [class]: may no row of it change?


def possible_ends(count: int, outputs: int) -> Array:
    """Close together at first, where most rows leave, and then at every twentieth."""
    early = _GROWTH ** np.arange(np.log(count) / np.log(_GROWTH))
    ends = np.r_[early[early < count / 4], np.linspace(count / 4, count, 16)]
    return np.unique(np.ceil(ends[ends >= min(outputs, count)]).astype(np.intp))


class Fit:
    """Its results are leads for each [stage, class], which are infinite where no stage ends.

    `safe` holds those that make no errors. With more than two classes, all share a fitted lead.
    """

    def __init__(self, standings: Standings, safe: Array, spent: Array, costs: Costs) -> None:
        """`spent` is the cost of the trees up to each possible end."""
        self._standings, self._safe, self._costs = standings, safe, costs
        self._steps = np.diff(spent, prepend=0)
        self._sides = 2 if safe.shape[1] == 2 else 1
        tops = np.maximum(standings.lead.max(1, keepdims=True), 1e-300)
        self._edges = tops * np.exp(_BIN_WIDTH * np.arange(1 - _BINS, 1))
        bins = np.array(list(map(np.searchsorted, self._edges, standings.lead)))
        self._bins = bins + _BINS * (standings.leader if self._sides == 2 else 0)
        self._is_safe = standings.lead > np.take_along_axis(safe, standings.leader, 1)
        gaps = _BIN_WIDTH * (np.arange(_BINS)[:, None] - np.arange(_BINS) - 0.5) / _BLUR
        self._passing = 1 / (1 + np.exp(-gaps))  # [an error's bin, edge]: the chance it is above

    def exact(self) -> Array:
        return self._descend(self._last_only(), None, 4)

    def ever_bolder(self, winners: Array, fines: Array) -> list[Candidate]:
        """`fines` has the share of the bounds that an error on each class spends, or infinity."""
        leads, price = self._last_only(), 3000 * self._costs.plain
        finite = np.where(np.isinf(fines), 0, fines)
        errors = (self._standings.leader != winners) * finite[winners] * len(winners)
        doubts = self._doubts(winners) * finite.max() * len(winners)
        found = [Candidate(0.0, self._costs.plain, leads)]
        while price > self._costs.plain / 300 and found[-1].spent < _OVERSPENT:
            leads = self._descend(leads, _Risks(price * errors, price * doubts, np.isinf(fines)), 2)
            spent = float(finite[winners] @ changed(self._standings, leads, winners))
            found.append(Candidate(spent, self.cost(leads), leads))
            price /= 1.15 if spent > 0.1 else 1.6
        return found[1:]

    def cost(self, leads: Array) -> float:
        """The mean for a row."""
        reaching = np.arange(len(leads))[:, None] <= exits(self._standings, leads)
        each = self._steps + self._costs.stage * np.isfinite(leads).any(1)
        return self._costs.start + float(each @ reaching.mean(1))

    def _last_only(self) -> Array:
        return np.vstack([np.full_like(self._safe[1:], np.inf), self._safe[-1:]])

    def _doubts(self, winners: Array) -> Array:
        """One more error for each [stage, bin], at a lead as large as later trees often undo.

        Few samples may show no error at a stage, which is no reason to let every row leave.
        """
        leader, lead = self._standings
        final = np.where(leader == winners, lead[-1], -lead[-1])
        slopes = (final * lead).sum(1) / np.maximum((lead * lead).sum(1), 1e-300)
        noise = (final / np.maximum(slopes, 1e-9)[:, None] - lead).std(1)
        bins = np.array(list(map(np.searchsorted, self._edges, noise))).clip(0, _BINS - 1)
        return np.asarray(np.eye(_BINS)[bins])

    def _descend(self, leads: Array, risks: _Risks | None, sweeps: int) -> Array:
        """Set each stage in turn, from the last, to the best that it can be beside the others."""
        leads, (leader, lead) = leads.copy(), self._standings
        for _ in range(sweeps):
            leaves_at, onward = exits(self._standings, leads), np.zeros(lead.shape[1])
            later_fine = np.zeros_like(onward)
            for stage in range(len(leads) - 2, -1, -1):
                onward += self._steps[stage + 1]
                here = np.flatnonzero(leaves_at >= stage)
                gain, best = onward[here] @ self._is_safe[stage, here], self._safe[stage]
                if risks:
                    gain, best = self._best_leads(stage, here, onward + later_fine, risks)
                leads[stage] = best if gain > self._costs.stage * len(here) else np.inf
                if np.isfinite(leads[stage, 0]):
                    leaving = lead[stage] > leads[stage].take(leader[stage])
                    onward = np.where(leaving, 0, onward) + self._costs.stage
                    later_fine[leaving] = risks.fines[stage, leaving] if risks else 0
        return leads

    def _best_leads(
        self, stage: int, here: Array, savings: Array, risks: _Risks
    ) -> tuple[float, Array]:
        fines, doubts, is_kept = risks
        saved, fined = (
            np.bincount(self._bins[stage, here], own[here], 2 * _BINS).reshape(2, -1)[: self._sides]
            for own in (savings, fines[stage])
        )
        above = saved.sum(1, keepdims=True) - saved.cumsum(1)
        gains = above - (fined + doubts[stage] / self._sides) @ self._passing
        safe_gains = savings[here] * self._is_safe[stage, here]
        safe_gains = np.bincount(self._bins[stage, here] // _BINS, safe_gains, self._sides)
        # A row that leaves as one of two classes can only harm the other.
        is_bold = (gains.max(1) > safe_gains) & ~is_kept[::-1][: self._sides]
        fitted = np.where(is_bold, self._edges[stage, gains.argmax(1)], np.inf)
        gain = np.where(is_bold, gains.max(1), safe_gains).sum()
        return float(gain), np.minimum(fitted, self._safe[stage])


def exits(standings: Standings, leads: Array) -> Array:
    """The stage at which each row leaves, or the last."""
    found = np.full(standings.lead.shape[1], len(leads) - 1)
    for stage in np.flatnonzero(np.isfinite(leads[:, 0]))[::-1]:
        found[standings.lead[stage] > leads[stage].take(standings.leader[stage])] = stage
    return found


def changed(standings: Standings, leads: Array, winners: Array) -> Array:
    """Which rows leave with the wrong class. The last stage leaves its doubts to the original."""
    stages = exits(standings, leads)
    leaders = standings.leader[stages, np.arange(len(stages))]
    return np.asarray((leaders != winners) & (stages < len(leads) - 1))
