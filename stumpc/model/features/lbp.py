from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stumpc.model.features.rect import Rect
from stumpc.model.inputs import Input
from stumpc.model.planes import Chosen, Plane, Planes

# The outer cells of the grid as (column, row), from the code's highest bit to its lowest.
LBP_RING = ((0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1))


@dataclass(frozen=True, slots=True)
class Lbp:
    """A code from 0 to 255: which outer cells of a 3x3 grid sum to at least the centre's sum.

    The fields give the top-left cell.
    """

    x: int
    y: int
    width: int
    height: int

    family: ClassVar[str] = "LBP"
    plane: ClassVar[Plane] = Plane.UPRIGHT
    takes_threshold: ClassVar[bool] = False
    largest_member: ClassVar[int | None] = 255

    def cell(self, column: int, row: int) -> Rect:
        x, y = self.x + column * self.width, self.y + row * self.height
        return Rect(x, y, self.width, self.height, 1.0)

    def check(self, source: Input) -> None:
        for corner in (self.cell(0, 0), self.cell(2, 2)):
            corner.check(source, tilted=False)

    def value(self, planes: Planes, chosen: Chosen) -> NDArray[np.int32]:
        centre = self.cell(1, 1).total(planes, self.plane, chosen)
        code = np.zeros_like(centre)
        for place in LBP_RING:
            code = 2 * code + (self.cell(*place).total(planes, self.plane, chosen) >= centre)
        return code
