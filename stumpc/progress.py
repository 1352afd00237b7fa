"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# Called with what is being done, how much of it is done, and how much there is.
Report = Callable[[str, float, float], None]


def silent(doing: str, done: float, total: float) -> None:
    """Report to nobody."""
