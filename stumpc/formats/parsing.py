"""Untrusted documents: their faults and their text, as one-line complaints."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from struct import error as Unpacking

from stumpc.errors import Error


@contextmanager
def expecting(kind: str) -> Iterator[None]:
    """Report whatever goes wrong in taking an untrusted document apart as damage to it."""
    try:
        yield
    except Error:
        raise
    except RecursionError:
        raise Error(f"damaged {kind}: it is nested too deeply") from None
    except MemoryError:
        raise Error("there is not enough memory to read it") from None
    except KeyError as error:
        raise Error(f"damaged {kind}: {brief(error)} is missing") from error
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, Unpacking) as error:
        raise Error(f"damaged {kind}: {brief(error)}") from error


def brief(value: object, longest: int = 120) -> str:
    """Text from a file, cut to fit in a one-line message."""
    printable = "".join(c if c.isprintable() else " " for c in str(value)[:1000])
    line = " ".join(printable.split())
    return line if len(line) <= longest else f"{line[: longest - 3]}..."


def storable(text: str) -> str:
    """Refuses half of a surrogate pair, which JSON can spell but no file can hold."""
    return text.encode().decode()


def some(names: Sequence[object], shown: int = 5) -> str:
    """The first few names, for a one-line message."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(brief, names[:shown])) + more
