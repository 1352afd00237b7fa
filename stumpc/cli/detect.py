"""`stumpc detect`: find objects in images and videos."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from stumpc.cli.display import (
    complaining,
    messages,
    print_table,
    printable,
    printing,
    progress_bar,
    results,
)
from stumpc.cli.options import SCALE_HELP, panel, size
from stumpc.errors import Error
from stumpc.progress import silent

if TYPE_CHECKING:
    from stumpc.runtime.findings import Extras
    from stumpc.tasks.batch import Result
    from stumpc.tasks.batch.records import Format

_HEADINGS = ("image", "x", "y", "width", "height", "score")
_SHOWN: dict[str, Callable[[Any], object]] = {
    "labels": str,
    "angles": round,
    "chances": "{:.2f}".format,
}
_LONGEST_TABLE = 200  # rows; Rich holds a whole table, and lays it out slower than stumpc scans
_output, _copies, _scan, _work = map(panel, ("Output", "Copies", "Scan", "Workers"))


def detect(
    model: Annotated[Path, typer.Argument(help="A model file, a saved library, or: face")],
    inputs: Annotated[list[Path], typer.Argument(help="Images, folders, lists and videos.")],
    as_json: Annotated[bool, _output("Print JSON Lines.", "--json")] = False,
    as_csv: Annotated[bool, _output("Print CSV.", "--csv")] = False,
    output: Annotated[Path | None, _output("Write a .jsonl or .csv.", "--output", "-o")] = None,
    restart: Annotated[
        bool, _output("What to do with an unfinished output.", "--restart/--resume")
    ] = False,
    draw: Annotated[Path | None, _copies("A folder for annotated copies.")] = None,
    blur: Annotated[
        Path | None, _copies("A folder for copies with each find covered, doubtful ones too.")
    ] = None,
    cover: Annotated[Literal["blur", "solid"], _copies("How --blur covers a box.")] = "blur",
    boxes: Annotated[
        Path | None, _copies("Corrected boxes, as -o wrote them, to use in place of a scan.")
    ] = None,
    keep_sound: Annotated[bool, _copies("Copy a video's sound too.", "--keep-sound")] = False,
    confidence: Annotated[
        float | None,
        _scan("Keep objects of at least this chance, from 0 to 1; by default the model's."),
    ] = None,
    scale_factor: Annotated[float | None, _scan(SCALE_HELP)] = None,
    min_neighbors: Annotated[
        int | None, _scan("In place of --confidence: the score or hits that a box must pass.")
    ] = None,
    min_size: Annotated[str | None, _scan("The smallest box, such as 30 or 30x40.")] = None,
    max_size: Annotated[str | None, _scan("The largest box.")] = None,
    max_angle: Annotated[
        float | None, _scan("Also find objects that lean by up to so many degrees; at most 180.")
    ] = None,
    threads: Annotated[int | None, _work("By default every usable core.")] = None,
    scheduler: Annotated[str | None, _work("The address of a Dask scheduler.")] = None,
) -> None:
    """Find objects in images and videos. Exits with 1 if any input was not read whole."""
    from stumpc.tasks.batch import detect_many, records

    asked = [form for form, on in ((records.JSON_LINES, as_json), (records.CSV, as_csv)) if on]
    named = [records.BY_SUFFIX.get(output.suffix.lower())] if output else []
    if len({*asked, *named} - {None}) > 1:
        raise Error("--json, --csv and the name of the output must agree on one format")
    least, most = size(min_size, "--min-size"), size(max_size, "--max-size")
    if scheduler:
        logging.disable(logging.ERROR)  # Dask logs tracebacks for what is reported here in a line
    # Results that scroll by on a terminal show the progress themselves.
    progress = nullcontext(silent) if results.is_terminal and not output else progress_bar()
    with complaining() as complain, progress as report:

        def noted(result: "Result") -> "Result":
            if result.error is not None:
                complain(f"{_name(result)}: {result.error}")
            return result

        batch = detect_many(
            model,
            inputs,
            scale_factor=scale_factor,
            confidence=confidence,
            min_neighbors=min_neighbors,
            min_size=least,
            max_size=most,
            max_angle=max_angle,
            draw=draw,
            blur=blur,
            cover=cover,
            boxes=boxes,
            keep_sound=keep_sound,
            threads=threads,
            scheduler=scheduler,
            report=report,
        )
        if output:
            done = batch.save(output, restart=restart, on_result=noted)
            counts = f"{done.results:,} results, {done.boxes:,} boxes, {done.failures:,} unreadable"
            messages.print(f"{output}: {counts}", soft_wrap=True)
            if done.failures:  # perhaps before the run was resumed
                raise typer.Exit(1)
        elif asked:
            _print_records(map(noted, batch), asked[0], batch.extras)
        else:
            shown = [name for name in _SHOWN if getattr(batch.extras, name)]
            rows = (row for result in batch for row in _rows(noted(result), shown))
            _print_rows((*_HEADINGS, *(name[:-1] for name in shown)), rows)


def _print_records(batch: Iterable["Result"], form: "Format", extras: "Extras") -> None:
    _print(form.header(extras))
    for result in batch:
        _print(form.encode(result, extras))


def _print_rows(headings: tuple[str, ...], rows: Iterator[tuple[object, ...]]) -> None:
    first = list(islice(rows, _LONGEST_TABLE + 1))
    if len(first) > _LONGEST_TABLE:
        width = max(len(str(row[0])) for row in first)
        for name, *cells in chain([headings], first, rows):
            line = f"{name:{width}}" + "".join(f" {cell:>7}" for cell in cells) + "\n"
            _print(line.encode(sys.stdout.encoding, "backslashreplace"))
    elif first:
        print_table(headings, first)


def _print(content: bytes) -> None:
    with printing():
        sys.stdout.buffer.write(content)


def _rows(result: "Result", shown: list[str]) -> list[tuple[object, ...]]:
    if (found := result.found) is None:
        return []
    more = (
        [printable(str(_SHOWN[name](v))) for v in getattr(found, name).tolist()] for name in shown
    )
    boxes = zip(found.boxes.tolist(), found.scores.tolist(), *more, strict=True)
    name = _name(result)
    rows = [(name, *box, f"{score:.2f}", *rest) for box, score, *rest in boxes]
    return rows or [(name, *"-" * (5 + len(shown)))]


def _name(result: "Result") -> str:
    name = printable(result.image)
    return name if result.frame is None else f"{name} #{result.frame}"
