"""One frame's octaves, from which every target cuts its own planes."""

from collections.abc import Sequence

import numpy as np

from stumpc.compiler.tracking import kernels
from stumpc.formats.images import Pixels
from stumpc.runtime.library import ffi
from stumpc.runtime.scan import pixel_source
from stumpc.tasks.track.geometry import Lattice
from stumpc.trainers.multi.mixture import Array

PLANES, COLOURS = 16, 1 << 14  # as in `templates/track/interface.h`
# These bring the planes of `templates/track/cut.h` to about the same spread.
GAINS = np.array([0.5, 1, 0.7, 3.3, *[11] * 6, 24, 24, 1.5, 1.5, 24, 24], np.float32) / 16


class Planes:
    """Beyond the frame, its edge goes on."""

    def __init__(self, pixels: Pixels) -> None:
        self.size: tuple[int, int] = pixels.shape[1], pixels.shape[0]
        self._octaves = np.empty(kernels().measure_frame(*self.size), np.uint8)
        kernels().open_frame(pixel_source(pixels), ffi.from_buffer(self._octaves))

    def cut(self, lattices: Sequence[Lattice], shape: tuple[int, int], gains: Array) -> Array:
        """As [window, plane, row, column]: each plane less its mean, times its gain."""
        planes = np.empty((len(lattices), PLANES, *shape), np.float32)
        kernels().cut_planes(
            ffi.from_buffer(self._octaves), ffi.new("lattice[]", lattices), len(lattices), *shape,
            ffi.from_buffer(gains), ffi.from_buffer(planes),
        )  # fmt: skip
        return planes

    def colours(self, lattice: Lattice, shape: tuple[int, int]) -> Array:
        """A number below `COLOURS` for each point."""
        bins, at = np.empty(shape, np.intp), ffi.new("lattice *", lattice)
        kernels().cut_colours(ffi.from_buffer(self._octaves), at, *shape, ffi.from_buffer(bins))
        return bins
