"""A whole model: what it takes in, its rule, and what its answers mean."""

from dataclasses import dataclass, field

from stumpc.errors import Error
from stumpc.model.rules import Precision, Rule

Label = bool | int | float | str


@dataclass(frozen=True)
class Window:
    """A grey image patch, and how to scan an image for it by default.

    Haar features are normalised by the deviation of the window less a border of one pixel.
    A window whose deviation is not above `min_deviation` is rejected untested; with None, as in
    a model without Haar features, the deviation is never computed.

    `opencv_scan` leaves out the windows that OpenCV leaves out: the one after each window that
    the first stage rejects, and sometimes the last row of a scale.

    A scan steps two pixels of the resized image below a scale of 2, and one from there on. A
    `sparse` scan always steps two, and from that scale on it resizes with less aliasing.

    A group of windows is kept if it has over `min_neighbors` votes. Each window has one vote or,
    with `weighted_votes`, one plus its score; of two overlapping groups, the weaker then goes.

    With `colour`, the patch is RGB and its features are DCT coefficients. Such a model segments:
    it classifies the pixel at the patch's centre, at one scale, and the other settings are unused.
    """

    width: int
    height: int
    min_deviation: float | None = 10.0
    opencv_scan: bool = False
    scale_factor: float = 1.1
    min_neighbors: int = 3
    colour: bool = False
    sparse: bool = False
    weighted_votes: bool = False

    @property
    def inner_area(self) -> int:
        """The number of pixels that the deviation is taken over."""
        return (self.width - 2) * (self.height - 2)


@dataclass(frozen=True)
class Columns:
    """A table row. Its values are rounded to `precision` before any test.

    `categories`, if given, lists for each column the values that a data frame or CSV file may
    hold in it, or nothing for a column of numbers. A row holds a value's place in that list.

    A test of a set drops a value's fraction. With `exact_sets`, a value that has one is no member.
    """

    count: int
    names: tuple[str, ...] = ()
    precision: Precision = "float64"
    categories: tuple[tuple[Label, ...], ...] = ()
    exact_sets: bool = False

    def __post_init__(self) -> None:
        if len(self.categories) not in (0, self.count):
            raise Error("categories must be listed for every column, or for none")


@dataclass(frozen=True)
class Output:
    """The labels for reject and accept; the chance of accept is sigmoid(link_scale * score)."""

    labels: tuple[Label, Label] = (0, 1)
    link_scale: float = 1.0


@dataclass(frozen=True)
class Model:
    """A two-class classifier. `notes` hold facts about it, such as a certified loss."""

    input: Window | Columns
    rule: Rule = field(repr=False)
    output: Output = Output()
    name: str = "model"
    notes: dict[str, Label] = field(default_factory=dict, hash=False)
