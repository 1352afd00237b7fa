"""Which of a table's first rows is its header, if any. No sample may be taken for one."""

from collections import Counter
from collections.abc import Collection, Sequence

from stumpc.errors import Error
from stumpc.formats.tables.cells import is_numeral, number
from stumpc.formats.tables.headings import loosely

Row = list[str]


class Unclear(Error):
    """A row that could be the header or a sample."""

    def __init__(self, index: int) -> None:
        super().__init__("could hold headings or a sample; say which with --header or --no-header")
        self.index = index


def find_header(
    rows: list[Row], names: Sequence[str], words: Collection[str], expected: bool | None
) -> tuple[int, bool]:
    """Where the table starts below any title, and whether with a header. No row is empty.

    `names` are the headings looked for, and `words` the text that samples may hold.
    """

    def is_value(cell: str) -> bool:
        return bool(cell) and (is_numeral(cell) or loosely(cell) in words or _is_fault(cell))

    usual = Counter(map(extent, rows)).most_common(1)[0][0]
    full = [index for index, row in enumerate(rows) if extent(row) >= usual]
    valued = [index for index, row in enumerate(rows) if any(map(is_value, row))]
    first_sample = min({*full} & {*valued}, default=len(rows))
    if expected is False:
        return min([*valued, *full]), False
    if (named := _named(rows, names, [all(map(is_value, filter(None, r))) for r in rows])) >= 0:
        return named, True
    above = [index for index in range(first_sample) if index in full or index not in valued]
    fullest = max(above, key=lambda index: sum(map(bool, rows[index])), default=None)
    # A title is narrower than the table, and a header may lack only its first cell.
    index = fullest if fullest is not None and fullest in full else first_sample
    row, below = rows[index], rows[index + 1 :]
    columns = [[cells[at] for cells in below if any(cells[at : at + 1])] for at in range(len(row))]
    if expected or index not in valued or _counts_up(row):
        return index, True
    for cell, column in zip(row, columns, strict=True):
        if cell and not is_value(cell) and column and all(map(is_numeral, column)):
            raise Unclear(index)
    if _stands_apart(row, columns):
        raise Unclear(index)
    return valued[0], False


def extent(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def _named(rows: list[Row], names: Sequence[str], is_sample: list[bool]) -> int:
    """The row with the most names, down to the first sample. Numerals count only all together."""
    wanted = set(map(loosely, names))
    words = {name for name in wanted if not is_numeral(name)}
    best, most = -1, 0
    for index, row in enumerate(rows):
        found = wanted.intersection(map(loosely, row))
        count = len(found) if found == wanted else 0 if is_sample[index] else len(found & words)
        if count > most:
            best, most = index, count
        if is_sample[index] and extent(row) > 1:
            break
    return best


def _is_fault(cell: str) -> bool:
    """A spreadsheet's error, such as #DIV/0! or #NAME?."""
    return cell.startswith("#") and cell.endswith(("!", "?"))


def _counts_up(row: Row) -> bool:
    """Whether these are the headings 0, 1, 2... that pandas gives to columns without names."""
    numbered = [cell for cell in row if cell and is_numeral(cell)]
    return len(numbered) > 1 and numbered == list(map(str, range(len(numbered))))


def _stands_apart(row: Row, columns: list[list[str]]) -> bool:
    """Whether the row is like years or wavelengths: in order, and far from all values below."""
    heads = []
    for cell, column in zip(row, columns, strict=True):
        if cell and (head := number(cell, ".")) is not None:
            values = [number(text, ".") or number(text, ",") or 0.0 for text in column]
            if len(values) < 2 or 2 * min(values) - max(values) <= head <= 2 * max(values) - min(
                values
            ):
                return False
            heads.append(head)
    ordered = sorted(set(heads))
    return len(heads) > 1 and heads in (ordered, ordered[::-1])
