"""The `stumpc` command. Each subcommand is the function of its name in the module of its name."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import typer

from stumpc.errors import Error

COMMANDS = (
    "demo", "info", "train", "shorten", "export", "detect", "predict", "compare", "evaluate",
    "track", "segment",
)  # fmt: skip


def application(arguments: list[str]) -> typer.Typer:
    """Load only the subcommand that is asked for, so that each starts quickly."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Compile boosted classifiers and cascades into standalone C.")(lambda: None)
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        app.command()(getattr(import_module(f"stumpc.cli.{name}"), name))
    return app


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


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        application(arguments)(arguments, prog_name="stumpc")
    except Error as error:
        sys.exit(f"stumpc: {error}")
