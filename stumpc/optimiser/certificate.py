"""The statistics of bounded loss: how many errors a held-out trial may show, and what that proves.

Candidates are tried from the safest on, and the first failure ends the search. That is a
fixed-sequence test, so trying many candidates costs no confidence.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr, betainc, betaincinv, ndtri, stdtrit

from stumpc.errors import Error
from stumpc.model import Label
from stumpc.optimiser.traffic import Array

CONFIDENCE = 0.95
_KINDS = "loss", "extra", "changed"
NOTES = (
    *map("certified_{}".format, _KINDS),
    *map("{}_trial".format, _KINDS),
    "confidence",
    "holds_for",
)
NEW_INPUTS = "new inputs like the samples, provided that the model was not trained on the samples"
_FEWEST_TO_FIT = 20


@dataclass(frozen=True)
class Trial:
    """Held-out `samples` that make up `units` independent `things`.

    Given which samples have their decision changed, `errors` counts the units that are harmed.
    """

    bound: float
    samples: Array
    units: int
    things: str
    errors: Callable[[Array], int] = np.count_nonzero

    @cached_property
    def allowed(self) -> int:
        """The most errors whose Clopper-Pearson limit is within the bound."""
        chances = bdtr(np.arange(self.units), self.units, self.bound)
        return int(np.count_nonzero(chances <= 1 - CONFIDENCE)) - 1

    @property
    def certified(self) -> float:
        """That limit. It is what passing proves, however few errors a candidate shows."""
        limit = upper_limit(self.allowed, self.units)
        return min(math.ceil(limit * 1e6) / 1e6, self.bound)

    def boldest(
        self, candidates: Iterable[Array], changed: Callable[[Array], Array]
    ) -> Array | None:
        """The last of the candidates that pass before any fails."""
        passed = None
        for candidate in candidates:
            if self.errors(changed(candidate)) > self.allowed:
                break
            passed = candidate
        return passed


def notes(trials: dict[str, Trial], holds_for: str = NEW_INPUTS) -> dict[str, Label]:
    """What a model that passed these trials says of itself."""
    found: dict[str, Label] = {}
    for kind, trial in trials.items():
        found[f"certified_{kind}"] = trial.certified
        found[f"{kind}_trial"] = f"at most {trial.allowed:,} of {trial.units:,} {trial.things}"
    return found | {"confidence": CONFIDENCE, "holds_for": holds_for}


def exact_notes(kinds: Iterable[str]) -> dict[str, Label]:
    """For a model that meets its bounds by exact shortening alone."""
    found: dict[str, Label] = {"confidence": 1.0, "holds_for": "every input"}
    for kind in kinds:
        found |= {f"certified_{kind}": 0.0, f"{kind}_trial": "none, since it is exact"}
    return found


def design_effect(errors: Array, units: Array) -> float:
    """How many units are worth one independent one, given the counts of each photo or clip.

    Errors that come together prove less. This is Korn and Graubard's correction for clusters.
    """
    clusters, total = np.count_nonzero(units), units.sum()
    if not 0 < errors.sum() < total:
        return 1.0
    if clusters < 2:
        return float(total)
    rate = errors.sum() / total
    variance = ((errors - rate * units) ** 2).sum() * clusters / (clusters - 1)
    widening = (stdtrit(clusters - 1, CONFIDENCE) / ndtri(CONFIDENCE)) ** 2
    return max(float(widening * variance / (total * rate * (1 - rate))), 1.0)


def clustered_errors(errors: Array, units: Array) -> int:
    """As many independent errors as prove no more than these, which are counted by cluster."""
    count, total, effect = errors.sum(), units.sum(), design_effect(errors, units)
    doubt = upper_limit(count / effect, total / effect) - upper_limit(count, total)
    return round(float(count + doubt * total))


def upper_limit(errors: float, units: float) -> float:
    """The largest rate of errors that so few leave credible."""
    return float(betaincinv(errors + 1, units - errors, CONFIDENCE)) if errors < units else 1.0


def lower_limit(errors: float, units: float) -> float:
    return 1 - upper_limit(units - errors, units) if errors <= units else 1.0


def fewest_units(bound: float, errors: int = 0) -> int:
    """With fewer, a trial with so many errors would not prove the bound."""
    # scipy.stats has this quantile, but takes longer to import than a table takes to shorten.
    unharmed = range(1, 1 << 62)
    place = bisect_left(unharmed, CONFIDENCE, key=lambda count: betainc(errors + 1, count, bound))
    return errors + unharmed[place]


def trial_size(option: str, bound: float, available: int, things: str, errors: int = 0) -> int:
    """How many units to hold out: half, or more to allow up to `errors`. Refuses too few."""
    fewest = fewest_units(bound)
    if available < (needed := fewest + _FEWEST_TO_FIT):
        raise Error(
            f"{option}={bound:g} needs {needed:,} {things}, but the samples have {available:,}; "
            f"add {needed - available:,} more, or raise {option} (repeats count once)"
        )
    sizes = (fewest_units(bound, count) for count in range(errors + 1))
    wanted = max(size for size in sizes if size + _FEWEST_TO_FIT <= available)
    return max(wanted, min(available // 2, 200 * fewest))
