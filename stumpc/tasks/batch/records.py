"""Results as JSON Lines or CSV."""

import csv
import io
import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from stumpc.tasks.batch.pieces import Result


class Format(NamedTuple):
    header: bytes
    encode: Callable[[Result], bytes]


def _rows(result: Result) -> list[tuple[Any, ...]]:
    """The x, y, width, height, score, neighbour count and view of each box."""
    if (found := result.found) is None:
        return []
    columns = (*found.boxes.T, found.scores, found.neighbors, found.views)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _json_line(result: Result) -> bytes:
    record: dict[str, Any] = {"image": result.image}
    if result.frame is not None:
        record["frame"] = result.frame
    if (found := result.found) is None:
        record["error"] = result.error
    else:
        record["boxes"] = found.boxes.tolist()
        record["scores"] = [s if math.isfinite(s) else None for s in found.scores.tolist()]
        record["neighbors"], record["views"] = found.neighbors.tolist(), found.views.tolist()
    return json.dumps(record).encode() + b"\n"


def _csv_lines(result: Result) -> bytes:
    """A row for each box, or one row without a box."""
    from stumpc.formats.tables.cells import as_cell

    text, name, error = io.StringIO(), as_cell(result.image), as_cell(result.error or "")
    boxes = _rows(result) or [("",) * 7]
    csv.writer(text).writerows((name, result.frame, *box, error) for box in boxes)
    return text.getvalue().encode(errors="surrogateescape")


JSON_LINES = Format(b"", _json_line)
CSV = Format(b"image,frame,x,y,width,height,score,neighbors,view,error\r\n", _csv_lines)
BY_SUFFIX = {".jsonl": JSON_LINES, ".ndjson": JSON_LINES, ".csv": CSV}
