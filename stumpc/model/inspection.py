"""A second, closer look at each object that a scan proposes, cut upright and aligned.

A pose is a centre and a step z = u + iv: the move in the image for one window pixel to the right.
After Chen, Ren, Wei, Cao and Sun, *Joint Cascade Face Detection and Alignment* (2014).
"""

import math
from dataclasses import dataclass, field

from stumpc.errors import require
from stumpc.model.detector import Suppression
from stumpc.model.graphs import Graph
from stumpc.model.inputs import CellWindow
from stumpc.model.limits import MAX_LANDMARKS, MAX_LOOK_TREES, MAX_LOOKS
from stumpc.model.refiners import check_small_trees
from stumpc.model.rules import Sum

DEEPEST = 6
TURN_UNIT = 1024


@dataclass(frozen=True)
class Look:
    """Cuts the cells at the pose. The `verifier` may reject them; else the score becomes its own
    plus `carry` times the score so far. Its leaves are bytes, times one multiple of 1/256.

    The leaves of `alignment` add up to (dx, dy, a, b). The centre then moves by z (dx + i dy) /
    `BOX_UNIT`, and z is multiplied by 1 + (a + ib) / `TURN_UNIT`; a and b are held to 512.

    If it is `mirrored`, each of the verifier's trees also reads the mirrored cells, and both votes
    are added before the tree's floor is tested.
    """

    verifier: Sum | None = field(default=None, repr=False)
    carry: float = 0.0
    alignment: tuple[Graph[tuple[int, int, int, int]], ...] = field(default=(), repr=False)
    mirrored: bool = False

    def check(self, window: CellWindow) -> None:
        require(0 <= self.carry <= 16, "a look's carry must be from 0 to 16")
        check_small_trees(self.alignment, "an alignment", DEEPEST)
        if rule := self.verifier:
            rule.check(window)
            fine = (round(256 * leaf) for term in rule.terms for leaf in term.leaves)
            common = math.gcd(*fine) or 1
            unit = common if common <= 64 else math.gcd(common, 64)
            check_small_trees(rule.terms, "a verifier", DEEPEST, unit / 256)
            bars = (rule.bias * 256.0, rule.threshold * 256.0)
            require(
                all(abs(bar) < 2**22 and bar.is_integer() for bar in bars)
                and rule.precision == "float64",
                "a verifier's bias and threshold must be multiples of 1/256 below 16,384",
            )


@dataclass(frozen=True)
class Inspection:
    """Runs its looks, in order, on each group of over `least_votes` votes, which are its score.

    The first pose has the centre of the group's box and the angle of its view, and makes the root
    of the box's area `size` pixels of the `window`.

    `shape` is the box's centre, width and height, and then the x and y of each landmark, in the
    window's pixels. The leaves of `outline` add to it, in 1 / `BOX_UNIT`. They read the last
    look's cells, whose pose takes the shape into the image. The last score is `weight` times
    the looks', plus `bias`.

    The policy's suppression thins the results. It also makes the groups, unless `grouping` does.
    """

    window: CellWindow
    size: float
    shape: tuple[float, ...]
    least_votes: int = 0
    looks: tuple[Look, ...] = ()
    outline: tuple[Graph[tuple[int, ...]], ...] = field(default=(), repr=False)
    weight: float = 1.0
    bias: float = 0.0
    grouping: Suppression | None = None

    @property
    def landmarks(self) -> int:
        return len(self.shape) // 2 - 2

    @property
    def graphs(self) -> list[Graph[object]]:
        votes = (term for look in self.looks if look.verifier for term in look.verifier.terms)
        return [*votes, *(term for look in self.looks for term in look.alignment), *self.outline]

    def check(self, scanned: CellWindow) -> None:
        self.window.check()
        require(
            (self.window.cell, self.window.colour) == (scanned.cell, scanned.colour),
            "an inspection's window must have the cells and the colour of the scan's",
        )
        require(1 <= self.size <= 1024, "an inspection's size must be from 1 to 1,024")
        require(0 <= self.least_votes < 2**31, "an inspection's least votes are out of range")
        require(1 / 256 <= self.weight <= 4096, "an inspection's weight must be 1/256 to 4,096")
        require(abs(self.bias) <= 1e6, "an inspection's bias is beyond a million")
        require(len(self.looks) <= MAX_LOOKS, f"an inspection has at most {MAX_LOOKS} looks")
        require(self.looks or not self.outline, "an outline needs a look")
        require(
            len(self.graphs) <= MAX_LOOK_TREES, f"an inspection has over {MAX_LOOK_TREES:,} trees"
        )
        require(
            len(self.shape) % 2 == 0
            and 0 <= self.landmarks <= MAX_LANDMARKS
            and all(abs(length) <= 1024 for length in self.shape),
            f"a shape is a box and up to {MAX_LANDMARKS} landmarks, within 1,024 pixels",
        )
        require(
            all(len(leaf) == len(self.shape) for term in self.outline for leaf in term.leaves),
            "a leaf of an outline needs a number for each of the shape's",
        )
        check_small_trees(self.outline, "an outline", DEEPEST)
        if self.grouping:
            self.grouping.check()
        for look in self.looks:
            look.check(self.window)
