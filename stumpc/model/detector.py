"""How a model of windows finds objects in a whole image."""

import math
from dataclasses import astuple, dataclass
from itertools import pairwise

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

    def check(self) -> None:
        shares = astuple(self)
        require(all(0 <= s <= 1 for s in shares), "each share of a suppression must be from 0 to 1")


@dataclass(frozen=True)
class CoarsePass:
    """A first look at a few scales of an image, which says where a cascade need run in full.

    A window of it that passes `stages` stages is a seed, with more votes the further it goes, up
    to stage `last`. The full scan tries only the windows that get `votes` from seeds near them.
    `templates/scan/coarse/` has the scales and the distances.
    """

    stages: int
    last: int
    votes: int


@dataclass(frozen=True)
class ScanPolicy:
    """Which windows a scan tries, and which of its hits it keeps. A call may change the numbers.

    A scan steps two pixels of the resized image below a scale of 2, and one from there on. A
    `sparse` scan always steps two, and from that scale on it resizes with less aliasing.

    A group of windows is kept if it has over `min_neighbors` votes. Each window has one vote or,
    with `weighted_votes`, one plus its score; of two overlapping groups, the weaker then goes.

    A window of cells steps one cell, and its votes are always weighted. `overhang` of an object's
    width or height may lie outside the frame. A second stage takes the groups of more than
    `proposal_votes` votes. `suppression` thins its results, and makes those groups too, unless
    `grouping` does.

    One scan finds objects that lean by up to `max_angle` degrees. A call that asks for more adds
    scans of the turned image. `calibration` pairs rising scores with the chance that an object of
    that score is real; straight lines join them.
    """

    scale_factor: float = 1.1
    min_neighbors: int = 3
    sparse: bool = False
    weighted_votes: bool = False
    overhang: float = 0.25
    suppression: Suppression = Suppression()
    max_angle: int = 12
    calibration: tuple[tuple[float, float], ...] = ()
    coarse: CoarsePass | None = None
    grouping: Suppression | None = None
    proposal_votes: int = 0

    def check(self) -> None:
        if self.coarse:
            require(0 < self.coarse.votes < 256, "a coarse pass asks for 1 to 255 votes")
        require(1 < self.scale_factor < math.inf, "the default scale factor must be above 1")
        require(0 <= self.min_neighbors < 2**31, "the default neighbour count is out of range")
        require(0 <= self.overhang <= 0.5, "the overhang must be from 0 to 0.5")
        require(3 <= self.max_angle <= 180, "a model's own angles must reach 3 to 180 degrees")
        scores = [score for score, _ in self.calibration]
        require(
            all(abs(score) <= 1e6 and 0 <= chance <= 1 for score, chance in self.calibration)
            and all(low + 1 / 256 <= high for low, high in pairwise(scores))
            and len(scores) <= 256,
            "a calibration is up to 256 rising scores, each with a chance from 0 to 1",
        )
        require(0 <= self.proposal_votes < 2**31, "a proposal's least votes are out of range")
        self.suppression.check()
        if self.grouping:
            self.grouping.check()
