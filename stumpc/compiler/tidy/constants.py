"""Settle the preprocessor's conditions on a model's constants."""

import re
from dataclasses import dataclass

_CONDITIONAL = re.compile(r"#(if|ifdef|ifndef|elif|else|endif)\b *(.*?) *(/\*.*)?")
_CONSTANT = re.compile(r"#define (\w+) (-?\d+) *(/\*.*)?$")


@dataclass
class _Group:
    """An `#if` with its branches, as far as they have been read."""

    open: bool = False  # has a branch been left to the C compiler?
    settled: bool = False  # has one been sure to apply?
    shown: bool = True  # is the present one kept?


def settle(source: str) -> str:
    """A constant is a whole number that the file defines outside any condition."""
    known: dict[str, bool] = {}
    groups: list[_Group] = []
    kept = []
    for line in source.split("\n"):
        if not (found := _CONDITIONAL.fullmatch(line)):
            kept += [line] * all(group.shown for group in groups)
            if not groups and (constant := _CONSTANT.match(line)):
                known[constant[1]] = bool(int(constant[2]))
        elif found[1] == "endif":
            kept += [line] * (groups.pop().open and all(group.shown for group in groups))
        else:
            groups += [_Group()] * found[1].startswith("if")
            directive = _enter(groups[-1], _condition(found[1], found[2], known), found)
            kept += [directive] * (bool(directive) and all(group.shown for group in groups))
    return "\n".join(kept)


def _enter(group: _Group, condition: bool | str, line: re.Match[str]) -> str:
    """Moves on to a branch, and returns the directive that it still needs, if any."""
    group.shown = not group.settled and condition is not False
    if not group.shown:
        return ""
    if condition is True:
        group.settled = True
        return (line[0] if line[1] == "else" else "#else") * group.open
    word = line[1] if group.open or line[1] != "elif" else "if"
    group.open = True
    return f"#{word} {condition} {line[3] or ''}".rstrip()


def _condition(word: str, text: str, known: dict[str, bool]) -> bool | str:
    if word in ("ifdef", "ifndef"):
        return word == "ifdef" if text in known else text
    return text if text.endswith("\\") else word == "else" or _simplify(text, known)


def _simplify(text: str, known: dict[str, bool]) -> bool | str:
    """Reads names, `!`, `&&` and `||`. Anything in brackets is left to the C compiler."""
    for operator, deciding in (("||", True), ("&&", False)):
        operands = _split(text, operator)
        if len(operands) > 1:
            values = [_simplify(operand, known) for operand in operands]
            unknown = [value for value in values if isinstance(value, str)]
            return deciding if deciding in values else f" {operator} ".join(unknown) or not deciding
    name = text.removeprefix("!")
    return known[name] == (name == text) if name in known else text


def _split(text: str, operator: str) -> list[str]:
    operands: list[str] = []
    for piece in text.split(operator):
        if operands and operands[-1].count("(") > operands[-1].count(")"):
            operands[-1] += operator + piece
        else:
            operands.append(piece)
    return [operand.strip() for operand in operands]
