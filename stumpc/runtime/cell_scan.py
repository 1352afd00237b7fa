"""One image under a scan on channels: its hits, and the cells of any window in it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stumpc.errors import Error
from stumpc.model import CellWindow
from stumpc.model.octaves import ONE, grids
from stumpc.runtime.library import HIT, SHEET, Library, ffi
from stumpc.runtime.scan import MAX_IMAGE_SIDE, Hits, Scan
from stumpc.runtime.threads import scratch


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
        wanted = np.ascontiguousarray(grids(self._window, boxes))
        cells, calls = np.empty((len(boxes), *self._window.shape), np.uint8), self._library.calls
        calls.cells.cut_cells(
            self._library.tables, self._image, ffi.from_buffer(wanted), len(wanted),
            ffi.from_buffer(scratch(calls.workspace_bytes)), ffi.from_buffer(cells),
        )  # fmt: skip
        return cells

    def _open(self, pixels: NDArray[np.uint8]) -> Any:
        if pixels.ndim == 2 and self._window.colour:
            raise Error("the model needs colour, but the image is grey")
        calls, tables = self._library.calls.cells, self._library.tables
        # Nothing is found in an empty image, but C needs a pixel to repeat.
        self._pixels = pixels if pixels.size else np.zeros((1, 1), np.uint8)
        source = pixel_source(self._pixels)
        self._octaves = np.empty(calls.measure_picture(tables, source.width, source.height), "u1")
        return calls.make_picture(tables, source, ffi.from_buffer(self._octaves))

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


def suppressed(library: Library, hits: Hits, min_neighbors: int) -> Hits:
    """The groups of more than so many votes. The hits are overwritten."""
    suppress = library.calls.cells.suppress
    return hits[: suppress(library.tables, ffi.from_buffer(hits), len(hits), min_neighbors)]


def pixel_source(pixels: NDArray[np.uint8]) -> Any:
    """Grey or RGB pixels with any strides, as `planes/source.h` describes a frame."""
    stride, step, *across = pixels.strides
    first = ffi.cast("uint8_t *", pixels.ctypes.data)
    places = [first + channel * across[0] for channel in range(3)] if across else [first] * 3
    components = [(place, stride, step, 0, 0) for place in places]
    return ffi.new("pixel_source *", (len(across), *pixels.shape[1::-1], components))
