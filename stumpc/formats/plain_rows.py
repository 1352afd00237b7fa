"""The quick way through a CSV file whose rows hold no quotes and are all equally wide."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class PlainRows(Sequence[list[str]]):
    """Rows stay whole until asked for, since a string for each cell costs more than its number."""

    texts: list[str]
    lines: list[int]
    separator: str

    @classmethod
    def of(cls, texts: list[str], skipped: int, separator: str, width: int) -> Self | None:
        """The rows with something in them after the first `skipped` lines, if they are plain."""
        if separator in "; ":  # these go with decimal commas, and with padding
            return None
        is_filled = re.compile(rf"[^\s{separator}]").search
        lines = [line for line, text in enumerate(texts, 1) if line > skipped and is_filled(text)]
        kept = [texts[line - 1] for line in lines]
        if any('"' in text or text.count(separator) != width - 1 for text in kept):
            return None
        return cls(kept, lines, separator)

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        return [*map(str.strip, self.texts[index].split(self.separator))]

    def column(self, place: int) -> list[str]:
        return [text.split(self.separator, place + 1)[place].strip() for text in self.texts]

    def numbers(self, places: Sequence[int]) -> NDArray[np.float64] | None:
        """These columns, if each of their cells is empty or a number as Python writes it."""
        for texts in (self.texts, self._with_gaps_filled()):
            with suppress(ValueError):
                return np.loadtxt(
                    texts, comments=None, delimiter=self.separator, usecols=places, ndmin=2
                )
        return None

    def _with_gaps_filled(self) -> Iterator[str]:
        mark = self.separator
        gap, filled = mark + mark, f"{mark}nan{mark}"
        for text in self.texts:
            fenced = mark + text.rstrip("\r\n") + mark
            yield fenced.replace(gap, filled).replace(gap, filled)[1:-1]  # gaps may overlap
