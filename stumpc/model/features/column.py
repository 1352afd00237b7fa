from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from stumpc.errors import require
from stumpc.model.inputs import Columns, Input
from stumpc.model.limits import MAX_CATEGORY
from stumpc.model.planes import Chosen


@dataclass(frozen=True, slots=True)
class Column:
    """One value of a table row."""

    index: int

    family: ClassVar[str] = "columns"
    takes_threshold: ClassVar[bool] = True
    largest_member: ClassVar[int | None] = MAX_CATEGORY

    def check(self, source: Input) -> None:
        require(
            isinstance(source, Columns) and 0 <= self.index < source.count,
            f"column index {self.index} is out of range for the model's input",
        )

    def value(self, rows: NDArray[Any], chosen: Chosen) -> NDArray[Any]:
        return rows[chosen, self.index]
