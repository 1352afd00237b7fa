"""A C file as a list of its top-level items. It reads the templates' plain style, not all of C."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

_NOT_CODE = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S)
_HEADING = re.compile(r"\s*(/\* ---- (?:(?!\*/).)*\*/\n(?:\n/\*(?:(?!\*/).)*\*/\n(?=\n))*)", re.S)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_FIELD = re.compile(r"(?<=[ *])(?<!} )\w+(?=(?:\[[^]]*\])*[,;])")
_PRIVATE = re.compile(r"#|(static|typedef|enum|struct|HOT|\w*INLINE|DECLARE_TABLE)\b")


class Branch(NamedTuple):
    group: int
    directives: tuple[str, ...]  # from the group's `#if` to this branch's own
    comment: str  # before the `#if`


@dataclass(frozen=True, eq=False)
class Item:
    """A declaration or a directive, with the comment before it."""

    text: str
    code: str  # without comments and strings
    heading: str  # of its section
    branches: tuple[Branch, ...]

    @cached_property
    def names(self) -> frozenset[str]:
        """What it defines."""
        if self.code.startswith(("#", "DECLARE_TABLE")):
            return frozenset(re.findall(r"^(?:#define|#undef|DECLARE_TABLE\(\w+) (\w+)", self.code))
        enum = re.match(r"(?:typedef )?enum\s*\{(.*)\}", self.code, re.S)
        members = re.findall(r"(?:^|,)\s*(\w+)", _flattened(enum[1])) if enum else []
        flat = _flattened(re.sub(r"__attribute__\s*\(\(.*?\)\)(?!\))", "", self.code))
        declarators = (_WORD.findall(part.split("=")[0]) for part in flat.split(","))
        return frozenset([*members, *(words[-1] for words in declarators if words)]) - {"enum"}

    @cached_property
    def words(self) -> frozenset[str]:
        """What it may refer to."""
        code = _FIELD.sub("", self.code) if self.fields else self.code
        return frozenset(_WORD.findall(re.sub(r"(\.|->)\w+", " ", code)))

    @cached_property
    def fields(self) -> list[str]:
        return _FIELD.findall(self.code) if self.code.startswith("typedef struct") else []

    @cached_property
    def condition_words(self) -> frozenset[str]:
        return frozenset(_WORD.findall("".join(self.conditions)))

    @property
    def conditions(self) -> list[str]:
        return [line for branch in self.branches for line in branch.directives]

    @property
    def is_public(self) -> bool:
        return not _PRIVATE.match(self.code)


def parse(source: str) -> list[Item]:
    items: list[Item] = []
    branches: tuple[Branch, ...] = ()
    groups, heading = count(), ""
    for text, code in _pieces(source):
        while found := _HEADING.match(text):
            heading, text = found[1], text[found.end() :]
        if not re.match(r"#(if|el|endif)", code):
            items.append(Item(text, code, heading, branches))
            continue
        start = len(text) - len(re.split(r"(?m)^(?=#)", text, maxsplit=1)[1])
        before, directive = text[:start], text[start:]
        if code.startswith("#if"):
            branches = (*branches, Branch(next(groups), (directive,), before))
        else:
            following = branches[-1]._replace(directives=(*branches[-1].directives, directive))
            branches = branches[:-1] + (following,) * (code != "#endif")
    return items


def join(items: Iterable[Item]) -> str:
    """Each item under its heading and within its conditions."""
    parts: list[str] = []
    inside: tuple[Branch, ...] = ()
    heading = ""
    for item in items:
        depth = 0
        while inside[depth : depth + 1] == item.branches[depth : depth + 1] != ():
            depth += 1
        leaving, entering = inside[depth:], item.branches[depth:]
        goes_on = bool(leaving and entering and leaving[0].group == entering[0].group)
        parts.append("#endif\n" * (len(leaving) - goes_on))
        if goes_on:
            parts += entering[0].directives[len(leaving[0].directives) :]
        title = f"\n{item.heading}\n" * (item.heading != heading)
        opening = [branch.comment + "".join(branch.directives) for branch in entering[goes_on:]]
        parts += title, *opening, item.text.lstrip("\n") if entering else item.text
        inside, heading = item.branches, item.heading
    return re.sub(r"\n{3,}", "\n\n", "".join(parts) + "#endif\n" * len(inside))


def _pieces(source: str) -> Iterator[tuple[str, str]]:
    """The text and the code of each declaration or directive."""
    blanked = _NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"), source)
    texts, codes, depth = [], [], 0
    for text, code in zip(source.split("\n"), map(str.rstrip, blanked.split("\n")), strict=True):
        texts.append(text + "\n")
        if not code:
            continue
        codes.append(code)
        depth += code.count("{") - code.count("}")
        if code[-1] != "\\" if codes[0][0] == "#" else not depth and code[-1] in ";}":
            yield "".join(texts), "\n".join(codes)
            texts, codes, depth = [], [], 0


def _flattened(code: str) -> str:
    """Without directives, and without anything in brackets."""
    kept, depth = [], 0
    for piece in re.split(r"([][(){}])", re.sub(r"(?m)^#.*", "", code)):
        depth += piece in ("[", "(", "{")
        kept.append("" if depth else piece)
        depth -= piece in ("]", ")", "}")
    return " ".join(kept)
