"""How a model of windows finds objects in a whole image."""

import math
from dataclasses import astuple, dataclass

from stumpc.errors import require


@dataclass(frozen=True)
class Suppression:
    """How the hits of a window of cells become objects. Overlap is intersection over union.

    The hit with the most votes takes the others of its label that overlap it by over `overlap`, or
    that share over `cover` of the smaller box; and those of other labels, by over `rivals`. Those
    of its label that overlap it by over `merge` are its members. Its box is the mean of their boxes
    and its own, weighted by one plus their scores, and it gains `pooled` of their votes.
    """

    overlap: float = 0.4
    cover: float = 0.7
    rivals: float = 1.0
    merge: float = 0.5
    pooled: float = 0.0


@dataclass(frozen=True)
class ScanPolicy:
    """Which windows a scan tries, and which of its hits it keeps. A call may change the numbers.

    A scan steps two pixels of the resized image below a scale of 2, and one from there on. A
    `sparse` scan always steps two, and from that scale on it resizes with less aliasing.

    A group of windows is kept if it has over `min_neighbors` votes. Each window has one vote or,
    with `weighted_votes`, one plus its score; of two overlapping groups, the weaker then goes.

    A window of cells steps one cell, and its votes are always weighted. `overhang` of an object's
    width or height may lie outside the frame.
    """

    scale_factor: float = 1.1
    min_neighbors: int = 3
    sparse: bool = False
    weighted_votes: bool = False
    overhang: float = 0.25
    suppression: Suppression = Suppression()

    def check(self) -> None:
        require(1 < self.scale_factor < math.inf, "the default scale factor must be above 1")
        require(0 <= self.min_neighbors < 2**31, "the default neighbour count is out of range")
        require(0 <= self.overhang <= 0.5, "the overhang must be from 0 to 0.5")
        shares = astuple(self.suppression)
        require(all(0 <= s <= 1 for s in shares), "each share of a suppression must be from 0 to 1")
