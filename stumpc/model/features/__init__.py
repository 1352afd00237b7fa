"""Features: the numbers that a model reads from a window or a row. Each kind has its file.

A kind is a frozen dataclass, whose name and fields are also its JSON form. It has:

    family             what `stumpc info` calls it
    takes_threshold    whether `Less` may test it
    largest_member     the most that `InSet` may ask about, or None if it takes no set
    check(input)       raises an `Error` unless it fits that input
    value(data, chosen)   its meaning, on the `data` of `samples.Samples`
"""

from stumpc.model.features.cells import Cell, CellPair
from stumpc.model.features.column import Column
from stumpc.model.features.dct import Dct
from stumpc.model.features.haar import Haar
from stumpc.model.features.lbp import Lbp
from stumpc.model.features.rect import Rect

Feature = Haar | Lbp | Cell | CellPair | Column | Dct

__all__ = ["Cell", "CellPair", "Column", "Dct", "Feature", "Haar", "Lbp", "Rect"]
