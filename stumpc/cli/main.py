"""The `stumpc` command. Each subcommand is the function of its name in the module of its name."""

import atexit
import gc
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from stumpc import Error, __version__
from stumpc.cli.help import Command, Group

COMMANDS = (
    "demo", "info", "train", "shorten", "export", "detect", "predict", "compare", "evaluate",
    "track", "segment",
)  # fmt: skip


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # the process is ours, and its imports make many objects but no garbage
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    warnings.formatwarning = lambda message, *place, **more: f"stumpc: {message}\n"
    try:
        sys.exit(application(arguments)(arguments, prog_name="stumpc", standalone_mode=False) or 0)
    except Error as error:
        sys.exit(f"stumpc: {error}")
    except typer.TyperException as mistake:
        cause = " ".join(mistake.format_message().split())
        stop = "" if cause.endswith((".", "?")) else "."
        command = " ".join(["stumpc", *_asked_for(arguments)])
        print(f"stumpc: {cause}{stop} See `{command} --help`.", file=sys.stderr)
        sys.exit(mistake.exit_code)


def application(arguments: list[str]) -> typer.Typer:
    """Load only the subcommand that is asked for, so that each starts quickly."""
    app = typer.Typer(
        cls=Group,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_stumpc)
    for name in _asked_for(arguments) or COMMANDS:
        app.command(cls=Command)(getattr(import_module(f"stumpc.cli.{name}"), name))
    return app


def _asked_for(arguments: list[str]) -> list[str]:
    return [name for name in arguments[:1] if name in COMMANDS]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"stumpc {__version__}")
        raise typer.Exit


def _stumpc(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    """Compile boosted classifiers and cascades into standalone C. Try `stumpc demo` first."""
