"""Drop the functions, macros, types and tables that a model has no use for."""

from collections import defaultdict
from collections.abc import Iterable

from stumpc.compiler.tidy.outline import Item

_ASSERTION = "? 1 : -1]"  # C99's way to assert something of constants


def used(items: list[Item], wanted: Iterable[str]) -> list[Item]:
    """The items that define the wanted names or that public ones mention, however indirectly."""
    defining = defaultdict(list)
    for item in items:
        for name in item.names:
            defining[name].append(item)
    waiting = [
        item for item in items if item.is_public or not item.names or _ASSERTION in item.code
    ]
    waiting += [item for name in wanted for item in defining[name]]
    reached = set(waiting)
    while waiting:
        item = waiting.pop()
        for word in item.words | item.condition_words:
            found = defining.pop(word, [])
            waiting += found
            reached.update(found)
    return [item for item in items if item in reached]
