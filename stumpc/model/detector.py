"""How a model of windows finds objects in a whole image."""

import math
from dataclasses import dataclass

from stumpc.errors import require


@dataclass(frozen=True)
class ScanPolicy:
    """Which windows a scan tries, and which of its hits it keeps. A call may change the numbers.

    A scan steps two pixels of the resized image below a scale of 2, and one from there on. A
    `sparse` scan always steps two, and from that scale on it resizes with less aliasing.

    A group of windows is kept if it has over `min_neighbors` votes. Each window has one vote or,
    with `weighted_votes`, one plus its score; of two overlapping groups, the weaker then goes.
    """

    scale_factor: float = 1.1
    min_neighbors: int = 3
    sparse: bool = False
    weighted_votes: bool = False

    def check(self) -> None:
        require(1 < self.scale_factor < math.inf, "the default scale factor must be above 1")
        require(0 <= self.min_neighbors < 2**31, "the default neighbour count is out of range")
