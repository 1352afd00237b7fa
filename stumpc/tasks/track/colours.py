"""How likely each colour is to be the target's, wherever on it that colour lies.

This holds a target that bends or turns faster than a filter learns, as in Bertinetto, Valmadre,
Golodetz, Miksik and Torr's Staple.
"""

import numpy as np

from stumpc.tasks.track.geometry import SIDE, Layout, Pose, centred
from stumpc.tasks.track.planes import COLOURS, Planes
from stumpc.trainers.multi.mixture import Array

_FINE = 2  # points along a cell
_SURROUND = 1.2  # sides, by which the surroundings are wider than the target
_UNSEEN = 0.1  # the chance of a colour that neither has shown


class Colours:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._region = rows, columns = _FINE * layout.region[0], _FINE * layout.region[1]
        self._down, self._across = map(_box_means, (rows, columns), layout.target)
        rows, columns = (round(_FINE * (side + _SURROUND * SIDE)) for side in layout.target)
        self._near = rows, columns
        halves = [_FINE * side / 2 for side in layout.target]
        inside = np.outer(abs(centred(rows)) < halves[0], abs(centred(columns)) < halves[1])
        # The corners of a box are mostly background.
        own = inside * np.maximum(1 - layout.squared_radii(self._near, _FINE), 0.02)
        self._weights = [(each / each.sum()).ravel() for each in (own, ~inside)]
        self._shares = np.zeros((2, COLOURS), np.float32)
        self._chances = self._shares[0]

    def respond(self, frame: Planes, pose: Pose) -> Array:
        """The mean chance in a box on each corner of the region's cells."""
        colours = frame.colours(self._layout.lattice(pose, _FINE), self._region)
        return np.asarray(self._down @ self._chances.take(colours) @ self._across.T)

    def learn(self, frame: Planes, pose: Pose, share: float) -> None:
        colours = frame.colours(self._layout.lattice(pose, _FINE), self._near).ravel()
        self._shares *= 1 - share
        self._shares += 1e-12  # arithmetic slows on the tiniest floats
        for shares, weights in zip(self._shares, self._weights, strict=True):
            np.add.at(shares, colours, np.float32(share * weights))
        own, other = self._shares
        self._chances = (own + _UNSEEN * 1e-4) / (own + other + 1e-4)


def _box_means(points: int, side: float) -> Array:
    """Each row averages the points within a side around one corner."""
    apart = abs(centred(points) - _FINE * centred(points // _FINE + 1)[:, None])
    return np.asarray(np.clip(_FINE * side / 2 - apart + 0.5, 0, 1) / (_FINE * side), np.float32)
