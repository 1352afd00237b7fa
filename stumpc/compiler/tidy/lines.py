"""Wrap the lines that a model's numbers and names have made too long."""

import re
from collections.abc import Iterable, Iterator

WIDTH = 120
_BREAKS = (r"(?<=;) ", r"(?<=&&|\|\|) ", r"(?<=,) ", r"(?<= [-+<=?:]) ", " ")  # best first


def wrap(source: str) -> str:
    lines: list[str] = []
    in_comment = False
    for line in source.split("\n"):
        goes_on = bool(lines) and lines[-1].endswith("\\")
        lines += _wrapped(line, in_comment, goes_on) if len(line) > WIDTH else [line]
        in_comment = _ends_in_comment(line, in_comment)
    return "\n".join(lines)


def fill(cells: Iterable[str]) -> Iterator[str]:
    """The lines of an initialiser, each as full as it can be."""
    line = "    "
    for cell in cells:
        if len(line) + len(cell) >= WIDTH:
            yield line
            line = "    "
        line += cell + ","
    yield line


def _ends_in_comment(text: str, in_comment: bool) -> bool:
    opened, closed = text.rfind("/*"), text.rfind("*/")
    return in_comment if opened == closed else opened > closed


def _wrapped(line: str, in_comment: bool, in_directive: bool) -> Iterator[str]:
    indent = line[: len(line) - len(line.lstrip())]
    is_directive = in_directive or line.startswith("#") or line.endswith("\\")
    while len(line) > WIDTH and (end := _break(line, len(indent) + 8, in_comment)):
        in_comment = _ends_in_comment(line[:end], in_comment)
        yield line[:end] + " \\" * (is_directive and not in_comment)
        line = indent + (" * " if in_comment else "    ") + line[end:].lstrip()
    yield line


def _break(line: str, least: int, in_comment: bool) -> int:
    """Where to end the line: never within a string, but anywhere within a comment."""
    head = line[: WIDTH - 2]
    if _ends_in_comment(head, in_comment):
        return head.rfind(" ") if head.rfind(" ") > WIDTH // 2 else len(head.rstrip("*"))
    for pattern in _BREAKS:
        ends = [found.start() for found in re.finditer(pattern, head)]
        start = least if pattern == " " else WIDTH // 2
        if ends := [end for end in ends if end > start and not head.count('"', 0, end) % 2]:
            return ends[-1]
    return 0
