"""Matching a table's headings to a model's, as people spell them."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.model import Columns


def locate_columns(columns: Columns, header: Sequence[object]) -> list[int]:
    """The place of each of a model's columns. Any will do for a dropped one, which is not read."""
    dropped = set(columns.dropped)
    read = [index for index in range(columns.count) if index not in dropped]
    places = dict(zip(read, locate([columns.names[i] for i in read], header), strict=True))
    return [places.get(index, 0) for index in range(columns.count)]


def locate(names: Sequence[str], header: Sequence[object]) -> list[int]:
    """The place of each name in a header. Case and spacing count only where they must."""
    exact, loose = defaultdict(list), defaultdict(list)
    for place, heading in enumerate(map(str, header)):
        exact[heading].append(place)
        loose[loosely(heading)].append(place)
    places = [exact.get(name) or loose.get(loosely(name), []) for name in names]
    if missing := [name for name, found in zip(names, places, strict=True) if not found]:
        subject = "column is" if len(missing) == 1 else f"{len(missing)} columns are"
        raise Error(f"{subject} missing: {brief(', '.join(map(repr, missing)))}")
    taken: set[int] = set()
    for name, found in zip(names, places, strict=True):
        if len(found) > 1 or found[0] in taken:
            raise Error(f"column {brief(repr(name))} does not have one heading of its own")
        taken.add(found[0])
    return [found[0] for found in places]


def loosely(name: str) -> str:
    """A name without its case, spacing and full stop. LightGBM stores spaces as underscores."""
    plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
    return "_".join(plain.replace("_", " ").split())
