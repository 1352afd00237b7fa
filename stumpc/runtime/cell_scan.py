"""One image under a scan on channels: its hits, and the cells of any window in it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stumpc.errors import Error
from stumpc.model import CellWindow
from stumpc.model.octaves import ONE, grids
from stumpc.runtime.description import Description
from stumpc.runtime.findings import Detections, Findings, finding_type, settled
from stumpc.runtime.library import HIT, SHEET, Library, ffi
from stumpc.runtime.scan import MAX_IMAGE_SIDE, Hits, Scan, as_hits, pixel_source, whole_number
from stumpc.runtime.threads import scratch

_FURTHEST_POSE = ONE * np.array([1 << 22, 1 << 22, 1 << 14, 1 << 14])


class CellScan(Scan):
    """A hit's `column` and `row` count cells from the frame's corner, and may be negative."""

    _window: CellWindow

    @cached_property
    def levels(self) -> NDArray[np.void]:
        """For each level and view: its pitch, and the corners of the windows that it tries."""
        list_sheets = self._library.calls.cells.list_sheets
        of_scan = self._library.tables, self._image, self._options()
        sheets = np.empty(list_sheets(*of_scan, ffi.NULL, 0), SHEET)
        list_sheets(*of_scan, ffi.from_buffer(sheets), len(sheets))
        return sheets

    def places(self, hits: Hits) -> NDArray[np.float64]:
        """The windows of these hits, as (N, 4): x, y, width and height in the image's pixels."""
        if not np.isin(hits["level"], self.levels["level"]).all():
            raise Error("these hits are not from this scan")
        scales = self.levels["pitch"][np.searchsorted(self.levels["level"], hits["level"])] / ONE
        cells = np.broadcast_arrays(hits["column"], hits["row"], *self._window.shape[:0:-1])
        return np.asarray(np.stack(cells, 1) * (self._window.cell * scales[:, None]))

    def patches(self, hits: Hits) -> NDArray[np.uint8]:
        """The cells that the model saw in each of these windows."""
        return self.cells_at(self.places(hits))

    def cells_at(self, places: ArrayLike) -> NDArray[np.uint8]:
        """The cells (N, channels, rows, columns) of windows at any x, y, width and height."""
        boxes = np.asarray(places, np.float64).reshape(-1, 4)
        if not ((np.abs(boxes) <= 1024 * MAX_IMAGE_SIDE).all() and (boxes[:, 2:] > 0).all()):
            raise Error("a window must have a size, and lie near the image")
        return self._cut(grids(self._window, boxes), self._window, are_poses=False)

    def proposals(self) -> Findings:
        """What the second stage starts from, the surest first, each with the pose of its crop."""
        if not (self._description.closer and self._description.has_poses):
            raise Error("the detector has no second stage of this release")
        groups, calls = self._proposed(), self._library.calls.cells
        found = self._room_for(groups)
        calls.propose(
            self._library.tables, ffi.from_buffer(groups), len(groups), ffi.from_buffer(found)
        )
        return found

    def refined(self, proposals: Findings) -> Findings:
        """Those that the first second stage keeps, with their corrected poses."""
        found, spare = self._checked(proposals).copy(), np.empty(len(proposals), HIT)
        refine = self._library.calls.cells.refine
        return found[
            : refine(
                self._image,
                ffi.from_buffer(found),
                len(found),
                ffi.from_buffer(spare),
                self._workspace(),
            )
        ]

    def crops(self, proposals: Findings) -> NDArray[np.uint8]:
        """The cells at their poses, in the last window of the first second stage."""
        poses = self._checked(proposals)["pose"]
        assert self._description.closer
        return self._cut(poses, self._description.closer, are_poses=True)

    def detections(self, min_neighbors: int) -> Detections:
        least = least_score(self._description, min_neighbors)
        thin = least > 0 and self._description.least_votes is not None
        return settled(self._library, self._description, self.findings(least), self._size, thin)

    def findings(self, min_neighbors: int) -> Findings:
        is_refined = min_neighbors > 0 and self._description.closer
        groups = self._proposed() if is_refined else self._finish(self._find(), min_neighbors)
        found, options = self._room_for(groups), self._options(min_neighbors)
        count = self._library.calls.cells.describe(
            self._image,
            options,
            ffi.from_buffer(groups),
            len(groups),
            self._workspace(),
            ffi.from_buffer(found),
        )
        return found[:count]

    def _proposed(self) -> Hits:
        assert self._description.least_votes is not None
        return _suppress(self._library, self._find(), self._description.least_votes)

    def _room_for(self, groups: Hits) -> Findings:
        return np.empty(len(groups), self.finding_type)

    @property
    def finding_type(self) -> np.dtype[np.void]:
        return finding_type(self._description.landmarks, self._description.has_poses)

    def _checked(self, proposals: Findings) -> Findings:
        """C would follow any others out of its memory."""
        described = self._description
        if not (described.closer and described.has_poses and proposals.dtype == self.finding_type):
            raise Error("these are not proposals of this detector")
        poses, lowest = proposals["pose"], 0 if described.stretches else -_FURTHEST_POSE[2]
        if (abs(poses) > _FURTHEST_POSE).any() or (poses[:, 2:] < lowest).any():
            raise Error("a crop must lie near the image")
        return proposals

    def _cut(
        self, places: NDArray[np.int64], window: CellWindow, are_poses: bool
    ) -> NDArray[np.uint8]:
        cells = np.empty((len(places), *window.shape), np.uint8)
        self._library.calls.cells.cut_cells(
            self._library.tables, self._image, ffi.from_buffer(np.ascontiguousarray(places)),
            len(places), are_poses, self._workspace(), ffi.from_buffer(cells),
        )  # fmt: skip
        return cells

    def _workspace(self) -> Any:
        return ffi.from_buffer(scratch(self._library.calls.workspace_bytes))

    def _open(self, pixels: NDArray[np.uint8]) -> Any:
        if pixels.ndim == 2 and self._window.colour and not self._window.takes_grey:
            raise Error(
                f"the model {self._description.name!r} needs colour, but the image is grey; "
                "give it colour, or train a grey model"
            )
        calls, tables = self._library.calls.cells, self._library.tables
        self._size, (_, most) = (pixels.shape[1], pixels.shape[0]), self._angles
        self._hits_a_window = len(self._description.views) * (4 if most > 45 else 1)
        # Nothing is found in an empty image, but C needs a pixel to repeat.
        self._pixels = pixels if pixels.size else np.zeros((1, 1), np.uint8)
        self._picture = np.empty(calls.measure_picture(tables, *self._size, most), np.uint8)
        source, memory = pixel_source(self._pixels), ffi.from_buffer(self._picture)
        return calls.make_picture(tables, source, *self._angles, memory)

    def _grid(self) -> NDArray[np.int64]:
        return np.array([self.levels["columns"], self.levels["rows"]], np.int64)

    def _windows_at(self, sheets: NDArray[np.intp], rows: Any, columns: Any) -> Hits:
        hits, sheet = np.zeros(len(sheets), HIT), self.levels[sheets]
        hits["level"], hits["view"] = sheet["level"], sheet["view"]
        hits["column"], hits["row"] = sheet["left"] + columns, sheet["top"] + rows
        places = self.places(hits)
        boxes = np.array([view.box for view in self._description.views])[sheet["view"]]
        boxes = boxes * sheet["pitch"][:, None] / ONE
        boxes[:, :2] += places[:, :2]
        hits["x"], hits["y"], hits["width"], hits["height"] = np.rint(boxes).T
        return hits

    def _finish(self, hits: Hits, min_neighbors: int) -> Hits:
        return suppressed(self._library, hits, min_neighbors)


def least_score(description: Description, min_neighbors: int) -> int:
    """0 asks for the bare windows, but they have no class if a second stage gives it."""
    least = whole_number(min_neighbors, "the neighbour count")
    return max(least, 1) if description.classes else least


def own_hits(description: Description, hits: Hits) -> Hits:
    """A copy, which C can follow into its tables."""
    views = as_hits(hits)["view"]
    if not ((views >= 0) & (views < len(description.views))).all():
        raise Error("these hits are not from this detector")
    return hits.copy()


def suppressed(library: Library, hits: Hits, min_neighbors: int) -> Hits:
    """The groups of more than so many votes; with 0, the hits in order. They are overwritten."""
    return _suppress(library, hits, min_neighbors if min_neighbors > 0 else -1)


def _suppress(library: Library, hits: Hits, least_votes: int) -> Hits:
    suppress = library.calls.cells.suppress
    return hits[: suppress(library.tables, ffi.from_buffer(hits), len(hits), least_votes)]
