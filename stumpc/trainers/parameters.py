"""Checks the options of a trainer or an estimator."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from stumpc.errors import Error


@dataclass(frozen=True)
class Between:
    """The finite numbers in a range; only the whole ones, if `low` is an int."""

    low: float
    high: float = math.inf
    with_low: bool = True

    def __contains__(self, value: Any) -> bool:
        if not isinstance(value, Integral if isinstance(self.low, int) else Real):
            return False
        above = self.low <= float(value) if self.with_low else self.low < float(value)
        return above and float(value) <= self.high and math.isfinite(value)

    def __str__(self) -> str:
        kind = "a whole number" if isinstance(self.low, int) else "a number"
        start = f"{kind} {'from' if self.with_low else 'above'} {self.low:,}"
        return start if self.high == math.inf else f"{start} to {self.high:,}"


Allowed = Sequence[Between | str | int | None]
FLAG = (True, False)


def check_parameters(owner: object, allowed: Mapping[str, Allowed]) -> None:
    for name, kinds in allowed.items():
        value = getattr(owner, name)
        if not any(value in kind if isinstance(kind, Between) else value == kind for kind in kinds):
            choices = "one of " * (len(kinds) > 1) + ", ".join(map(str, kinds))
            raise Error(f"{name} must be {choices}, not {value!r}")


def warn_of_idle(given: Collection[str], idle: Collection[str], where: str) -> None:
    """An option that has no effect is never an error, so one script can try every strategy."""
    for name in given:
        if name in idle:
            warnings.warn(f"{name} has no effect {where}", stacklevel=4)
