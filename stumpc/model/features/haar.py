from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import require
from stumpc.model.features.rect import Rect
from stumpc.model.inputs import Input, Window
from stumpc.model.planes import Chosen, Plane, Planes


@dataclass(frozen=True, slots=True)
class Haar:
    """Up to three weighted rectangle sums, divided by the window's area and deviation.

    A tilted rectangle hangs from its top corner at 45 degrees: `width` runs down to the right
    and `height` down to the left. The arithmetic is OpenCV's, bit for bit.
    """

    rects: tuple[Rect, ...]
    tilted: bool = False

    takes_threshold: ClassVar[bool] = True
    largest_member: ClassVar[int | None] = None

    @property
    def family(self) -> str:
        return "tilted Haar" if self.tilted else "Haar"

    @property
    def plane(self) -> Plane:
        return Plane.TILTED if self.tilted else Plane.UPRIGHT

    def check(self, source: Input) -> None:
        require(1 <= len(self.rects) <= 3, "a Haar feature needs one to three rectangles")
        for rect in self.rects:
            rect.check(source, self.tilted)
        normalised = isinstance(source, Window) and source.min_deviation is not None
        require(normalised, "Haar features need a minimum deviation")

    def value(self, planes: Planes, chosen: Chosen) -> NDArray[np.float32]:
        total = np.zeros_like(planes.norm[chosen])
        for rect in self.rects:
            pixels = rect.total(planes, self.plane, chosen).astype(np.float32)
            total += np.float32(rect.weight) * pixels
        return total * planes.norm[chosen]
