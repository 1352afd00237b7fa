"""The second stage: it crops each proposal of a scan, scores it and corrects its box, step by step.

After Chen, Ren, Wei, Cao and Sun, *Joint Cascade Face Detection and Alignment* (2014).

A crop's pose is its centre and two numbers (u, v), in the image's pixels. If the crop is stretched,
they are the width and the height of one of its pixels. Otherwise it is turned, and u + iv is the
move for one of its pixels to the right.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from stumpc.errors import require
from stumpc.model.detector import Suppression
from stumpc.model.inputs import CellWindow
from stumpc.model.limits import MAX_CLASSES, MAX_CROP_TREES, MAX_LANDMARKS, MAX_STEPS
from stumpc.model.trees import Trees

SCALE_UNIT = 1024
_LARGEST_SCORE = 16_384


@dataclass(frozen=True)
class Step:
    """Crops a `window` in which the proposal's box has this `size`, in pixels.

    The `classifier` has an output for each class, and each class has a score. That becomes `carry`
    times the score so far, plus the output's total times `unit` / 256, plus its one of the
    `biases`. The highest is the proposal's. The proposal is rejected if that is below the `floor`,
    or if after the trees that one of the `exits` counts, every total is below the exit's. If the
    step is `mirrored`, each of the classifier's trees also reads the mirrored crop.

    The leaves of the box `regression` add up to (dx, dy, a, b). The centre moves by dx and dy of
    the crop's pixels, over `BOX_UNIT`. With a and b over `SCALE_UNIT`, and held to a half, a
    stretched crop's u grows by a and its v by b. A turned crop's u + iv is multiplied by
    1 + a + ib.

    Last, `suppression` thins the proposals, and every class goes on from the highest score. Only
    after the last step does it move their boxes.
    """

    window: CellWindow
    size: tuple[float, float]
    classifier: Trees | None = field(default=None, repr=False)
    unit: int = 1
    biases: tuple[float, ...] = (0.0,)
    carry: float = 1.0
    exits: tuple[tuple[int, int], ...] = ()
    floor: float = -math.inf
    mirrored: bool = False
    regression: Trees | None = field(default=None, repr=False)
    suppression: Suppression | None = None

    def check(self, scanned: CellWindow) -> None:
        self.window.check()
        require(
            self.window.colour == scanned.colour and self.window.cell >= scanned.cell,
            "a second stage's window must have the scan's colour, and cells no smaller",
        )
        require(all(1 <= side <= 1024 for side in self.size), "a step's size must be 1 to 1,024")
        require(1 <= self.unit <= 64, "a step's unit must be from 1 to 64")
        require(0 <= self.carry <= 16, "a step's carry must be from 0 to 16")
        require(
            all(abs(bias) <= 2 * _LARGEST_SCORE for bias in self.biases)
            and (self.floor == -math.inf or abs(self.floor) <= _LARGEST_SCORE),
            f"a step's bias or floor is beyond {_LARGEST_SCORE:,}",
        )
        ends = [0, *(trees for trees, _ in self.exits), len(self.classifier or ()) + 1]
        require(
            all(before < after for before, after in pairwise(ends))
            and all(abs(total) <= 2**30 for _, total in self.exits),
            "a step's exits must follow each other within its classifier",
        )
        if self.classifier is not None:
            self.classifier.check(self.window, len(self.biases))
        if self.regression is not None:
            self.regression.check(self.window, 4)
        if self.suppression:
            self.suppression.check()


@dataclass(frozen=True)
class SecondStage:
    """A proposal's first score is its votes, and its last `weight` times its steps', plus `bias`.

    Its first crop has the centre of its box. A turned one has the angle of its view, and takes the
    root of the box's area for both of its sides.

    `shape` is the box's centre, width and height, and then the x and y of each landmark, in the
    pixels of the last window. The leaves of `shape_regression` add to it, in 1 / `BOX_UNIT`, and
    the last crop's pose takes it into the image. Without them, the corrected pose does.

    With no `classes`, there is one output, and an object has the label of its view.
    """

    steps: tuple[Step, ...]
    shape: tuple[float, ...]
    classes: tuple[str, ...] = ()
    stretched: bool = False
    shape_regression: Trees | None = field(default=None, repr=False)
    weight: float = 1.0
    bias: float = 0.0

    @property
    def landmarks(self) -> int:
        return len(self.shape) // 2 - 2

    @property
    def trees(self) -> list[Trees]:
        own = (trees for step in self.steps for trees in (step.classifier, step.regression))
        return [trees for trees in (*own, self.shape_regression) if trees is not None]

    def check(self, scanned: CellWindow) -> None:
        require(1 <= len(self.steps) <= MAX_STEPS, f"a second stage has 1 to {MAX_STEPS} steps")
        require(1 / 256 <= self.weight <= 4096, "a second stage's weight must be 1/256 to 4,096")
        require(abs(self.bias) <= 1e6, "a second stage's bias is beyond a million")
        require(
            len(set(self.classes)) == len(self.classes) <= MAX_CLASSES,
            f"a second stage has up to {MAX_CLASSES:,} classes, each with its own name",
        )
        require(
            len(self.shape) % 2 == 0
            and 0 <= self.landmarks <= MAX_LANDMARKS
            and all(abs(length) <= 1024 for length in self.shape),
            f"a shape is a box and up to {MAX_LANDMARKS} landmarks, within 1,024 pixels",
        )
        for step in self.steps:
            require(
                len(step.biases) == max(len(self.classes), 1), "a step needs a bias for each class"
            )
            require(self.stretched or len(set(step.size)) == 1, "a turned crop has only one size")
            step.check(scanned)
        if self.shape_regression is not None:
            self.shape_regression.check(self.steps[-1].window, len(self.shape))
        require(
            sum(map(len, self.trees)) <= MAX_CROP_TREES,
            f"a second stage has over {MAX_CROP_TREES:,} trees",
        )
