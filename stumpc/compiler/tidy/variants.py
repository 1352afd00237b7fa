"""Part the code that depends on the instruction set from the rest, for `export/variants.c.j2`."""

import re
from dataclasses import replace
from typing import NamedTuple

from stumpc.compiler.tidy.outline import Item, join

# Loops over `restrict` pointers are written for the C compiler to turn into vectors.
_SOURCES = frozenset({"VECTOR_BYTES", "HAS_BYTE_SHUFFLE", "restrict"})
# Whether there are vectors at all is the same for every variant.
_SHARED_CONDITIONS = {"#if VECTOR_BYTES\n", "#if !VECTOR_BYTES\n", "#else\n"}
_SIGNATURE = re.compile(r"(?m)^(\w[\w *]*?)(\w+)\(([^)]*)\)")


class Dispatcher(NamedTuple):
    """A public function that only calls the best of its variants."""

    returns: str
    name: str
    parameters: str
    arguments: list[str]


class Variants(NamedTuple):
    opening: str  # the banner and the header
    shared: str
    varying: str
    renamed: list[str]  # what each variant defines under a name of its own
    renamed_in_calls: list[str]
    undefined: list[str]  # macros that each variant defines in its own way
    dispatchers: list[Dispatcher]


def has_variants(items: list[Item]) -> bool:
    return any("VECTOR_BYTES" in item.names and item.branches for item in items)


def split(items: list[Item]) -> Variants:
    varying = _varying(items)
    own = [item for item in items if item in varying]
    macros = [item for item in own if item.code.startswith("#")]
    private = [item for item in own if not item.is_public and item not in macros]
    renamed = {name for item in private for name in item.names}
    # A macro would rename a shared structure's field too, unless it is one that takes arguments.
    fields = renamed & {field for item in items if item not in varying for field in item.fields}
    types = {name for item in private if item.code.startswith("typedef") for name in item.names}
    assert not fields & types, f"{fields & types}: a type that varies needs a name of its own"
    return Variants(
        join(items[:1]),
        join(item for item in items[1:] if item not in varying),
        join(_as_variant(item) if item.is_public else item for item in own),
        sorted(renamed - fields),
        sorted(fields),
        sorted({name for item in macros if _is_conditional(item) for name in item.names}),
        [_dispatcher(item) for item in own if item.is_public],
    )


def _varying(items: list[Item]) -> set[Item]:
    names, found = set(_SOURCES), set[Item]()
    rest = [item for item in items if not item.names & _SOURCES]
    while new := [item for item in rest if _depends_on(item) & names]:
        names.update(*(item.names for item in new))
        found.update(new)
        rest = [item for item in rest if item not in found]
    return found


def _depends_on(item: Item) -> frozenset[str]:
    return item.words | item.condition_words if _is_conditional(item) else item.words


def _is_conditional(item: Item) -> bool:
    return not _SHARED_CONDITIONS.issuperset(item.conditions)


def _as_variant(item: Item) -> Item:
    return replace(item, text=_SIGNATURE.sub(r"static \1VARIANT(\2)(\3)", item.text, count=1))


def _dispatcher(item: Item) -> Dispatcher:
    returns, name, parameters = _SIGNATURE.findall(item.code)[0]
    arguments = re.findall(r"(\w+)(?:\[\w*\])?\s*(?:,|$)", parameters)
    return Dispatcher(returns, name, parameters, [word for word in arguments if word != "void"])
