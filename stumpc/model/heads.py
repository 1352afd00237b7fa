"""Heads: what a model's scores mean."""

from dataclasses import dataclass

from stumpc.errors import require
from stumpc.model.inputs import Label
from stumpc.model.limits import MAX_MAGNITUDE


@dataclass(frozen=True)
class Threshold:
    """The labels for reject and accept; the chance of accept is sigmoid(link_scale * score)."""

    labels: tuple[Label, Label] = (0, 1)
    link_scale: float = 1.0

    def check(self) -> None:
        require(
            0 < abs(self.link_scale) <= MAX_MAGNITUDE,
            f"the link scale is zero, NaN or beyond {MAX_MAGNITUDE:g}",
        )
