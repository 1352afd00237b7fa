"""Results, and their records in JSON Lines or CSV."""

import csv
import io
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from stumpc.runtime.findings import Detections, Extras

_HEADINGS = "image,frame,x,y,width,height,score,neighbors,view,error"


@dataclass(frozen=True)
class Result:
    """What was `found` in an image, or in its `frame` or page (from 0); or else the `error`."""

    image: str
    frame: int | None = None
    found: Detections | None = None
    error: str | None = None


class Format(NamedTuple):
    header: Callable[[Extras], bytes]
    encode: Callable[[Result, Extras], bytes]


def extra_fields(found: Detections, extras: Extras) -> dict[str, list[Any]]:
    """What this run knows of each object besides its box and score."""
    digits = {"angles": 1, "chances": 4, "landmarks": 2}
    return {
        name: (values.round(digits[name]) if name in digits else values).tolist()
        for name, is_known in extras._asdict().items()
        if is_known and (values := getattr(found, name)) is not None
    }


def _json_line(result: Result, extras: Extras) -> bytes:
    record: dict[str, Any] = {"image": result.image}
    if result.frame is not None:
        record["frame"] = result.frame
    if (found := result.found) is None:
        record["error"] = result.error
    else:
        record["boxes"] = found.boxes.tolist()
        record["scores"] = [s if math.isfinite(s) else None for s in found.scores.tolist()]
        record["neighbors"], record["views"] = found.neighbors.tolist(), found.views.tolist()
        record |= extra_fields(found, extras)
    return json.dumps(record).encode() + b"\n"


def _extra_headings(extras: Extras) -> list[str]:
    names = ["label"] * extras.labels + ["angle"] * extras.angles + ["chance"] * extras.chances
    return names + [f"{axis}{point + 1}" for point in range(extras.landmarks) for axis in "xy"]


def _csv_header(extras: Extras) -> bytes:
    return ",".join([_HEADINGS, *_extra_headings(extras)]).encode() + b"\r\n"


def _csv_lines(result: Result, extras: Extras) -> bytes:
    """A row for each box, or one row without a box."""
    from stumpc.formats.tables.cells import as_cell

    text, name, error = io.StringIO(), as_cell(result.image), as_cell(result.error or "")
    rows: Any = [(*[""] * 7, error, *[""] * len(_extra_headings(extras)))]
    if found := result.found:
        columns = [c.tolist() for c in (*found.boxes.T, found.scores, found.neighbors, found.views)]
        more = extra_fields(found, extras)
        if extras.labels:
            more["labels"] = list(map(as_cell, more["labels"]))
        points = zip(*more.pop("landmarks", ()), strict=True)
        axes = (axis for point in points for axis in zip(*point, strict=True))
        rows = zip(*columns, [error] * len(found), *more.values(), *axes, strict=True)
    csv.writer(text).writerows((name, result.frame, *row) for row in rows)
    return text.getvalue().encode(errors="surrogateescape")


JSON_LINES = Format(lambda extras: b"", _json_line)
CSV = Format(_csv_header, _csv_lines)
BY_SUFFIX = {".jsonl": JSON_LINES, ".ndjson": JSON_LINES, ".csv": CSV}
