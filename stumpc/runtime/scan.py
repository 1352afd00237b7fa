"""One image under one scan's settings: its hits, its groups, and the windows behind them."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.model.detector import CoarsePass
from stumpc.runtime.description import Description
from stumpc.runtime.findings import Detections, Findings, as_detections, finding_type
from stumpc.runtime.library import HIT, LEVEL, Library, ffi
from stumpc.runtime.threads import scratch, share, thread_count

Hits = NDArray[np.void]
Size = tuple[int, int] | None

MIN_SCALE_FACTOR = 1.001
MAX_IMAGE_SIDE = 1 << 20
MAX_HITS = 8_000_000
_PIXELS_A_THREAD = 15_000  # fewer would not repay waking it


class TooManyHits(Error):
    """The model accepts more windows of an image than a scan may hold."""


class Scan:
    """With `nearest_size`, limits that no scale meets select the nearest scale, as in OpenCV.

    `angles` are the heading of a turned image, and the most degrees that are asked for, or -1.
    """

    _hits_a_window = 1

    def __init__(
        self,
        library: Library,
        description: Description,
        pixels: NDArray[np.uint8],
        scale_factor: float,
        min_size: Size,
        max_size: Size,
        threads: int | None,
        nearest_size: bool = False,
        angles: tuple[int, int] = (0, -1),
    ) -> None:
        if not (is_number(scale_factor) and MIN_SCALE_FACTOR <= scale_factor < math.inf):
            shown = scale_factor if is_number(scale_factor) else repr(scale_factor)
            raise Error(f"the scale factor must be at least {MIN_SCALE_FACTOR}, not {shown}")
        check_sides(pixels)
        self._library, self._description = library, description
        self._window: Any = description.input
        self._limits = (*_size(min_size, "minimum"), *_size(max_size, "maximum"), nearest_size)
        self._scale_factor = float(scale_factor)
        self._angles = angles
        self._found: Hits | None = None
        self._image = self._open(pixels)
        area = pixels.shape[0] * pixels.shape[1]
        self._threads = min(thread_count(threads), 1 + area // _PIXELS_A_THREAD)

    def detections(self, min_neighbors: int) -> Detections:
        """The groups of more than `min_neighbors` votes; with 0, the hits themselves."""
        found = self._finish(self._find(), whole_number(min_neighbors, "the neighbour count"))
        return as_detections(found, boxes_of(found), self._description)

    def findings(self, min_neighbors: int) -> Findings:
        """The same groups, to be joined with those of other headings."""
        groups = self._finish(self._find(), min_neighbors)
        found = np.zeros(len(groups), finding_type(0))
        found["box"] = boxes_of(groups)
        for name in ("score", "total", "neighbors", "view"):
            found[name] = groups[name]
        return found

    @cached_property
    def hits(self) -> Hits:
        """The accepted windows, by level, row and column."""
        return self._finish(self._find(), 0)

    @property
    def boxes(self) -> NDArray[np.int32]:
        return boxes_of(self.hits)

    @cached_property
    def levels(self) -> NDArray[np.void]:
        list_levels, options = self._library.calls.list_levels, self._options()
        levels = np.empty(list_levels(self._image, options, ffi.NULL, 0), LEVEL)
        list_levels(self._image, options, ffi.from_buffer(levels), len(levels))
        return levels

    @property
    def windows(self) -> int:
        """How many windows the grid has."""
        return int(np.prod(self._grid(), axis=0).sum())

    def sample(self, count: int, rng: np.random.Generator) -> Hits:
        """Up to `count` different windows of the grid, accepted or not, drawn evenly."""
        across, down = self._grid()
        starts = np.cumsum([0, *(across * down)])
        drawn = np.sort(rng.choice(starts[-1], min(count, starts[-1]), replace=False))
        index = np.searchsorted(starts, drawn, side="right") - 1
        return self._windows_at(index, *divmod(drawn - starts[index], across[index]))

    def _windows_at(self, levels: NDArray[np.intp], rows: Any, columns: Any) -> Hits:
        places, level = np.zeros(len(levels), HIT), self.levels[levels]
        places["level"] = levels
        places["row"], places["column"] = level["step"] * (rows, columns)
        places["width"], places["height"] = level["box_width"], level["box_height"]
        for side, place in (("x", "column"), ("y", "row")):
            places[side] = np.rint(places[place].astype(np.float32) * level["scale"])
        return places

    def patches(self, hits: Hits) -> NDArray[np.uint8]:
        """The pixels that the model saw in each of these windows, as (N, height, width)."""
        hits = np.ascontiguousarray(hits, HIT)
        if not self._on_grid(hits):
            raise Error("these hits are not from this scan")
        patches = np.empty((len(hits), self._window.height, self._window.width), np.uint8)
        levels, places, out = map(ffi.from_buffer, (self.levels, hits, patches))
        self._library.calls.cut_patches(self._image, levels, places, len(hits), out)
        return patches

    def _on_grid(self, hits: Hits) -> bool:
        def within(values: NDArray[Any], limit: Any) -> bool:
            return bool(((values >= 0) & (values < limit)).all())

        return (
            within(hits["level"], len(self.levels))
            and within(hits["column"], self.levels["columns"][hits["level"]])
            and within(hits["row"], self.levels["rows"][hits["level"]])
        )

    def _grid(self) -> NDArray[np.int64]:
        sides = np.array([self.levels["columns"], self.levels["rows"]], np.int64)
        grid: NDArray[np.int64] = -(-sides // self.levels["step"])
        return grid

    def _options(self, min_neighbors: int = 0) -> Any:
        return ffi.new("options *", (self._scale_factor, min_neighbors, *self._limits))

    def _open(self, pixels: NDArray[np.uint8]) -> Any:
        """The image as the library's scan takes it."""
        self._pixels = self._grey(pixels)
        return _image(self._pixels)

    def _grey(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if pixels.ndim == 2:
            return pixels if pixels.strides[1] == 1 else np.ascontiguousarray(pixels)
        grey = np.empty(pixels.shape[:2], np.uint8)
        self._library.calls.make_grey(_image(pixels), *pixels.strides[1:], ffi.from_buffer(grey))
        return grey

    def seeds(self, coarse: CoarsePass) -> Hits:
        """The seeds of a coarse pass, from the top down."""
        found = self._gathered(self._pass(coarse))
        return found.take(np.argsort(2 * found["y"] + found["height"]))

    def hits_near(self, seeds: Hits, coarse: CoarsePass) -> Hits:
        """The hits of the full scan where those seeds give enough votes, in no set order."""
        listed = ffi.from_buffer(np.ascontiguousarray(as_hits(seeds)) if len(seeds) else b"0")
        return self._gathered(self._pass(coarse, listed, len(seeds)))

    def _pass(self, coarse: CoarsePass, seeds: Any = ffi.NULL, count: int = 0) -> Any:
        if self._library.calls.tables and coarse != self._description.policy.coarse:
            raise Error("a compiled model runs only its own coarse pass; interpret it")
        if not 0 < coarse.stages <= coarse.last <= self._description.stages:
            raise Error("a coarse pass must keep to the cascade's stages")
        given = ffi.new("coarse_pass *", (coarse.stages, coarse.last, coarse.votes, seeds, count))
        return partial(self._library.calls.scan_pass, given)

    def _find(self) -> Hits:
        """A copy, since grouping overwrites the hits, and they may be grouped again."""
        if self._found is None:
            if coarse := self._description.policy.coarse:
                self._found = self.hits_near(self.seeds(coarse), coarse)
            else:
                self._found = self._gathered(self._library.calls.scan)
        return self._found.view(np.uint8).copy().view(HIT)

    def _gathered(self, scan: Callable[..., int]) -> Hits:
        calls, options, next_tile = self._library.calls, self._options(), ffi.new("int64_t *")
        capacity = calls.tile_windows * self._hits_a_window + 4096
        pieces: list[NDArray[np.uint8]] = []  # as bytes, which NumPy joins far quicker

        def work() -> None:
            memory = scratch(capacity * HIT.itemsize + calls.workspace_bytes)
            hits, count, done = ffi.from_buffer(memory), ffi.new("size_t *"), 0
            while not done:
                done = scan(
                    self._library.tables, self._image, options, next_tile,
                    hits + capacity * HIT.itemsize, hits, capacity, count,
                )  # fmt: skip
                pieces.append(memory[: count[0] * HIT.itemsize].copy())
                if sum(map(len, pieces)) > MAX_HITS * HIT.itemsize:
                    raise TooManyHits(
                        f"the model accepts over {MAX_HITS:,} windows of this image; "
                        "raise the minimum size or the scale factor"
                    )

        share(work, self._threads)
        return np.concatenate(pieces).view(HIT)

    def _finish(self, hits: Hits, min_neighbors: int) -> Hits:
        finish, options = self._library.calls.finish, self._options(min_neighbors)
        return hits[: finish(ffi.from_buffer(hits), len(hits), self._image, options)]


def grouped(library: Library, hits: Hits, min_neighbors: int) -> Hits:
    """The groups that some of a scan's hits would make, not cut at the image's edges."""
    hits, boundless = as_hits(hits).copy(), ffi.new("image *", (0, 2**31 - 1, 2**31 - 1, 0))
    hits["neighbors"] = 1
    options = ffi.new("options *")
    options.min_neighbors = whole_number(min_neighbors, "the neighbour count")
    return hits[: library.calls.finish(ffi.from_buffer(hits), len(hits), boundless, options)]


def check_sides(pixels: NDArray[np.uint8]) -> None:
    if max(pixels.shape[:2]) > MAX_IMAGE_SIDE:
        raise Error(f"a side of the image is over the limit of {MAX_IMAGE_SIDE:,} pixels")


def pixel_source(pixels: NDArray[np.uint8]) -> Any:
    """Grey or RGB pixels with any strides, as `planes/source.h` describes a frame."""
    stride, step, *across = pixels.strides
    first = ffi.cast("uint8_t *", pixels.ctypes.data)
    places = [first + channel * across[0] for channel in range(3)] if across else [first] * 3
    components = [(place, stride, step, 0, 0) for place in places]
    return ffi.new("pixel_source *", (len(across), *pixels.shape[1::-1], components))


def boxes_of(hits: Hits) -> NDArray[np.int32]:
    first = HIT.fields["x"][1] // 4  # type: ignore[index]
    words = np.ascontiguousarray(hits).view(np.int32).reshape(-1, HIT.itemsize // 4)
    return words[:, first : first + 4].copy()


def is_number(value: object) -> bool:
    return isinstance(value, Real)


def whole_number(value: object, what: str) -> int:
    if not isinstance(value, int | np.integer) or not -(2**31) <= value < 2**31:
        raise Error(f"{what} must be a whole number that fits 32 bits, not {value!r}")
    return int(value)


def as_hits(hits: object) -> Hits:
    """C would read past the end of any other array."""
    if not (isinstance(hits, np.ndarray) and hits.dtype == HIT and hits.ndim == 1):
        raise Error("expected some of a scan's hits; for plain boxes, use groupRectangles")
    return hits


def _size(size: Any, which: str) -> tuple[int, int]:
    if size is None or (isinstance(size, tuple) and not size):
        return 0, 0
    sides = size.tolist() if isinstance(size, np.ndarray) else size
    if not isinstance(sides, tuple | list | range) or len(sides) != 2:
        raise Error(f"the {which} size must be a pair (width, height), not {size!r}")
    width, height = (whole_number(side, f"each side of the {which} size") for side in sides)
    return width, height


def _image(pixels: NDArray[np.uint8]) -> Any:
    height, width = pixels.shape[:2]
    return ffi.new("image *", (pixels.ctypes.data, width, height, pixels.strides[0]))
