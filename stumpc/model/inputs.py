"""What a model reads: a window of an image, the patch around a pixel, or a table row."""

from dataclasses import dataclass, field
from typing import Literal

from stumpc.errors import require
from stumpc.model.channels import Channel
from stumpc.model.limits import MAX_COLUMNS, MAX_PIXEL_PATCH_SIDE, MAX_WINDOW_CELLS, MAX_WINDOW_SIDE

Label = bool | int | float | str
NONE_CODE = -1e9  # exported headers name it
OPTIONAL = {"optional": True}  # of a field that a model file leaves out while it has its default
Precision = Literal["float32", "float64"]


@dataclass(frozen=True)
class Window:
    """An image patch that may hold an object.

    Haar features are normalised by the deviation of the window less a border of one pixel.
    A window whose deviation is not above `min_deviation` is rejected untested; with None, the
    deviation is never computed.

    `opencv_scan` marks a window of OpenCV's kind. Such windows are left out where OpenCV leaves
    them out: after each one that the first stage rejects, and sometimes in a scale's last row.
    """

    width: int
    height: int
    min_deviation: float | None = 10.0
    opencv_scan: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width

    @property
    def inner_area(self) -> int:
        """The number of pixels that the deviation is taken over."""
        return (self.width - 2) * (self.height - 2)

    def __str__(self) -> str:
        return f"a {self.width}x{self.height} window"

    def check(self) -> None:
        require(
            all(3 <= side <= MAX_WINDOW_SIDE for side in (self.width, self.height)),
            f"the window is {self.width}x{self.height}; each side must be 3 to {MAX_WINDOW_SIDE}",
        )
        require(
            self.min_deviation is None or 1 <= self.min_deviation <= 128,
            "the window's minimum deviation must be from 1 to 128",
        )


@dataclass(frozen=True)
class CellWindow:
    """A window of an image's channels, which have a byte for each `cell` by `cell` pixels.

    A sample of it is those bytes. Without `colour`, it lacks the last two channels. With it,
    a grey image is refused unless the model `takes_grey`. If it `stretches_tones`, a dim or flat
    image gets more contrast first, as `octaves.py` defines.
    """

    width: int
    height: int
    cell: int = 4
    colour: bool = True
    takes_grey: bool = False
    stretches_tones: bool = False

    @property
    def columns(self) -> int:
        return self.width // self.cell

    @property
    def rows(self) -> int:
        return self.height // self.cell

    @property
    def shape(self) -> tuple[int, ...]:
        return len(Channel) if self.colour else int(Channel.BLUE), self.rows, self.columns

    def __str__(self) -> str:
        kind = "colour" if self.colour else "grey"
        return f"a {self.width}x{self.height} {kind} window in cells of {self.cell}"

    def check(self) -> None:
        require(self.cell in (2, 4), f"a cell is 2 or 4 pixels wide, not {self.cell}")
        sides = range(self.cell, MAX_WINDOW_CELLS * self.cell + 1, self.cell)
        require(
            self.width in sides and self.height in sides,
            f"the window is {self.width}x{self.height}; "
            f"each side must be 1 to {MAX_WINDOW_CELLS} whole cells of {self.cell} pixels",
        )


@dataclass(frozen=True)
class PixelPatch:
    """The RGB pixels around the one that a segmenter classifies."""

    width: int
    height: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width, 3

    def __str__(self) -> str:
        return f"a {self.width}x{self.height} colour patch"

    def check(self) -> None:
        require(
            all(3 <= side <= MAX_PIXEL_PATCH_SIDE and side % 2 for side in self.shape),
            f"the colour patch is {self.width}x{self.height}; "
            f"each side must be an odd number from 3 to {MAX_PIXEL_PATCH_SIDE}",
        )


@dataclass(frozen=True)
class Columns:
    """A table row. Its values are rounded to `precision` before any test.

    `categories`, if given, lists for each column the values that a data frame or CSV file may
    hold in it, or nothing for a column of numbers. A row holds a value's place in that list.
    Lists whose columns are not known are `unplaced`: they belong to some of the `candidates`, in
    order, and each table must show to which.

    Two habits of the library that trained the model decide what a row holds. With `takes_codes`,
    a data frame's category column gives its codes, not its values. With `narrow_integers`, an
    array of integers is rounded to float32.

    A test of a set drops a value's fraction. With `exact_sets`, a value that has one is no member.
    In the columns `with_none`, None is a category and not a missing value; a row holds `NONE_CODE`.

    The `dropped` columns keep their places in a row, but a table need not have them by name. With
    `takes_wider`, more may have been dropped at the end, so a row may be longer.
    """

    count: int
    names: tuple[str, ...] = ()
    precision: Precision = "float64"
    categories: tuple[tuple[Label, ...], ...] = ()
    exact_sets: bool = False
    unplaced: tuple[tuple[Label, ...], ...] = ()
    candidates: tuple[int, ...] = ()
    takes_codes: bool = False
    narrow_integers: bool = False
    with_none: tuple[int, ...] = field(default=(), metadata=OPTIONAL)
    dropped: tuple[int, ...] = field(default=(), metadata=OPTIONAL)
    takes_wider: bool = field(default=False, metadata=OPTIONAL)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.count,)

    def __str__(self) -> str:
        return f"a row of {self.count} table columns"

    def check(self) -> None:
        require(1 <= self.count <= MAX_COLUMNS, f"a model takes 1 to {MAX_COLUMNS:,} columns")
        require(
            len(self.names) in (0, self.count),
            f"{len(self.names)} names are given for {self.count} columns",
        )
        require(
            len(self.categories) in (0, self.count),
            "categories must be listed for every column, or for none",
        )
        require(
            all(0 <= i < self.count for i in (*self.candidates, *self.with_none, *self.dropped)),
            "a column's number is out of range",
        )


Patch = Window | PixelPatch
Input = Window | CellWindow | PixelPatch | Columns
