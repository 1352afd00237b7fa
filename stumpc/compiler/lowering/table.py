"""A constant array, as C source or as memory that a library reads at run time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

C_TYPES = {
    "float32": "float", "float64": "double", "int16": "int16_t", "int32": "int32_t",
    "uint16": "uint16_t", "uint32": "uint32_t", "int8": "int8_t", "int64": "int64_t",
}  # fmt: skip


def literal(value: float, precision: str = "float64") -> str:
    """A C constant that reads back as exactly this value."""
    if math.isinf(value):
        return "INFINITY" if value > 0 else "MINUS_INFINITY"
    return f"{np.float32(value)!s}f" if precision == "float32" else repr(float(value))


@dataclass(frozen=True)
class Table:
    name: str
    type: str
    rows: NDArray[Any]
    about: str = ""  # one line, for whoever reads the C
    is_linked: bool = False  # the C only declares it, and its bytes are linked in
    first_field: Sequence[str] = ()  # as C, in place of the numbers

    def cells(self) -> list[str]:
        if self.first_field:
            rests = (cell.partition(",")[2] for cell in cells_of(self.rows))
            return list(map("{{{},{}".format, self.first_field, rests))
        # C has no empty arrays.
        shape = max(len(self.rows), 1), *self.rows.shape[1:]
        return cells_of(self.rows if len(self.rows) else np.zeros(shape, self.rows.dtype))


def records(rows: list[Any], *fields: object) -> NDArray[np.void]:
    """Rows laid out as C lays out a structure with these fields."""
    names = [f"f{index}" for index in range(len(fields))]
    table = np.zeros(len(rows), np.dtype(list(zip(names, fields, strict=True)), align=True))
    table[:] = rows  # the padding stays zero, so that a library's bytes never vary
    return table


def cells_of(values: NDArray[Any]) -> list[str]:
    if values.dtype.names or values.ndim > 1:
        fields = [values[name] for name in values.dtype.names] if values.dtype.names else values.T
        return [f"{{{','.join(row)}}}" for row in zip(*map(cells_of, fields), strict=True)]
    if values.dtype.kind == "f":
        precision = values.dtype.name
        return [literal(value, precision) for value in values.tolist()]
    return list(map(str, values.tolist()))
