"""What the commands share for display: results on standard output, progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from stumpc.errors import Error
from stumpc.progress import Report, silent

_SECONDS_A_LINE = 5
# Markup is off, so that a name from a user's file stays text.
results = Console(markup=False, highlight=False, emoji=False)
messages = Console(markup=False, highlight=False, emoji=False, stderr=True)


@contextmanager
def printing() -> Iterator[None]:
    """Report a failure to write results, as on a full disk, in one line."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # Typer ends quietly, as `head` expects
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python complains again as it exits
        raise Error(f"standard output: {error.strerror}") from error


@contextmanager
def complaining() -> Iterator[Callable[[str], None]]:
    """Yield a function that names an input that was not read whole. The status then is 1."""
    said = []

    def complain(line: str) -> None:
        messages.print(f"stumpc: {printable(line)}", soft_wrap=True)
        said.append(True)

    yield complain
    if said:
        raise typer.Exit(1)


def printable(text: str) -> str:
    """Control characters are spelt out, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_lines(*lines: object) -> None:
    with printing():
        print(*lines, sep="\n")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    with results.capture() as laid_out:
        results.print(table)
    print_lines(laid_out.get().removesuffix("\n"))


def _step_by_step() -> Report:
    """A line for each step, and more while a long one lasts."""
    last, due = "", 0.0

    def report(doing: str, done: float, total: float) -> None:
        nonlocal last, due
        if doing != last or time.monotonic() > due:
            print(doing + f": {done / max(total, 1):.0%}" * (doing == last), file=sys.stderr)
            last, due = doing, time.monotonic() + _SECONDS_A_LINE

    return report


@contextmanager
def progress_bar(even_piped: bool = False) -> Iterator[Report]:
    if not messages.is_terminal:
        yield _step_by_step() if even_piped else silent
        return
    label = TextColumn("{task.description}", markup=False)
    with Progress(
        label, BarColumn(), TimeRemainingColumn(), console=messages, transient=True,
        redirect_stdout=results.is_terminal,
    ) as bar:  # fmt: skip
        task = bar.add_task("", total=None)
        yield lambda doing, done, total: bar.update(
            task, description=doing, completed=done, total=total
        )
