"""Heads: what a model's scores mean. A link turns `link_scale` times the scores into answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import require
from stumpc.model.inputs import Label
from stumpc.model.limits import MAX_MAGNITUDE

Link = Literal["identity", "sigmoid", "softmax", "exp", "softplus", "square", "sorted"]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Threshold:
    """The labels for reject and accept; the chance of accept is sigmoid(link_scale * score)."""

    labels: tuple[Label, Label] = (0, 1)
    link_scale: float = 1.0


@dataclass(frozen=True)
class Softmax:
    """A label for each output. The highest score wins, and the first of equals.

    The link gives the chances. A forest's scores are chances already, and classes that were each
    trained against the rest have a sigmoid each.
    """

    labels: tuple[Label, ...]
    link: Link = "softmax"
    link_scale: float = 1.0


@dataclass(frozen=True)
class Identity:
    """A regressor: the link gives a value for each output."""

    link: Link = "identity"
    link_scale: float = 1.0

    labels: ClassVar[tuple[Label, ...]] = ()


Head = Threshold | Softmax | Identity


def check_head(head: Head, outputs: int | None) -> None:
    """`outputs` are an ensemble's. Any other rule says yes or no, and has None."""
    require(
        0 < abs(head.link_scale) <= MAX_MAGNITUDE,
        f"the link scale is zero, NaN or beyond {MAX_MAGNITUDE:g}",
    )
    require(
        isinstance(head, Threshold) == (outputs is None),
        "an ensemble needs a softmax or identity head, and any other rule a threshold",
    )
    if not isinstance(head, Threshold):
        require(head.link_scale > 0, "the link scale of an ensemble must be positive")
    if isinstance(head, Softmax):
        require(len(head.labels) == outputs, f"{len(head.labels)} labels for {outputs} outputs")


def linked(head: Softmax | Identity, scores: Scores) -> Scores:
    """The chances or the values for scores (N, outputs)."""
    with np.errstate(over="ignore"):
        return _LINKS[head.link](head.link_scale * scores)


def _softmax(scores: Scores) -> Scores:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))


_LINKS: dict[Link, Callable[[Scores], Scores]] = {
    "identity": lambda scores: scores,
    "sigmoid": lambda scores: 1 / (1 + np.exp(-scores)),
    "softmax": _softmax,
    "exp": np.exp,
    "softplus": lambda scores: np.logaddexp(0, scores),
    "square": lambda scores: scores * np.abs(scores),  # it keeps the sign
    "sorted": np.sort,  # so that quantiles never cross
}
