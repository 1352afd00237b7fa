"""Whether a path may be written."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path, naming, replaceable


class Kind(NamedTuple):
    """`name` is for messages, and `is_own` tells whether stumpc wrote a file as this kind."""

    name: str
    is_own: Callable[[Path], bool]


def claim(*outputs: tuple[PathLike | None, Kind], inputs: object = ()) -> None:
    """Refuse unless each output is new, empty or of its own kind, and apart from all else.

    `inputs` are paths in lists nested to any depth. Anything else among them is passed over, and
    so is an output of None.
    """
    wanted = [(as_path(path), kind) for path, kind in outputs if path is not None]
    places = set()
    for path, _ in wanted:
        if (place := identity(path) or os.path.realpath(path)) in places:
            raise Error(f"{path}: two outputs would share this file; give each its own name")
        places.add(place)
    present = [(path, kind) for path, kind in wanted if identity(path)]
    for source in _paths(inputs) if present else ():
        if identity(source) in places:
            raise Error(f"{source}: an output would overwrite this input; name another output")
    for path, kind in present:
        with naming(path):
            if replaceable(path).stat().st_size and not kind.is_own(path):
                raise Error(
                    f"this file is not {kind.name} that stumpc wrote, so it is kept; "
                    "delete it or name another output"
                )


def identity(path: PathLike) -> tuple[int, int] | None:
    """The same for all names of a file, through links and letter case; None if there is none."""
    try:
        facts = Path(path).stat()
    except (OSError, ValueError):
        return None
    return facts.st_dev, facts.st_ino


def _paths(inputs: object) -> Iterator[PathLike]:
    if isinstance(inputs, str | os.PathLike):
        yield inputs
    elif isinstance(inputs, list | tuple | set):
        for part in inputs:
            yield from _paths(part)
