"""Text in any script, as a mask to paint through."""

import threading
import unicodedata
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, features

_NO_CHARACTER = "\U0010fffe"
_LONGEST = 100  # characters
_ADVICE = "a name is spelt in Latin letters; for its own, install a font that has them, and FriBiDi"
_lock = threading.Lock()  # threads share the fonts


@lru_cache(maxsize=1024)
def lettering(text: str, size: int) -> Image.Image:
    """In DejaVu Sans, which matplotlib brings, and else in the system's fonts.

    Text that they cannot show is spelt in Latin letters.
    """
    text = " ".join(unicodedata.normalize("NFC", text[:_LONGEST]).split())
    with _lock:
        if not all(map(_font_with, text)) or (_needs_shaping(text) and not features.check("raqm")):
            from anyascii import anyascii

            warnings.warn(_ADVICE, stacklevel=1)
            text = "".join(filter(str.isprintable, anyascii(text)))
        runs = [(_font(path, size), "".join(run)) for path, run in groupby(text, _fonts_for(text))]
        widths = [font.getlength(run) for font, run in runs]
        margin = size // 4
        mask = Image.new("L", (round(sum(widths)) + 2 * margin, size + 2 * margin))
        for number, (font, run) in enumerate(runs):
            place = margin + sum(widths[:number]), size + margin // 4
            ImageDraw.Draw(mask).text(place, run, 255, font, anchor="ls")
    return mask


def _fonts_for(text: str) -> Callable[[str], str]:
    """One font for all of the text if possible, since letters join only within a font."""
    for path in dict.fromkeys(map(_font_with, text)):
        if all(_has(path, character) for character in text):
            return lambda character: path
    return _font_with


@cache
def _font_with(character: str) -> str:
    """The path of a font, or "" if there is none."""
    spec = find_spec("matplotlib")  # which takes long to import
    assert spec and spec.origin
    usual = str(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")
    if _has(usual, character):
        return usual
    return next((path for path in _system_fonts() if _has(path, character)), "")


@cache
def _system_fonts() -> list[str]:
    """Plain faces come first. A "last resort" font has only signs for missing letters."""
    from matplotlib.font_manager import findSystemFonts

    paths = (path for path in findSystemFonts() if "lastresort" not in path.lower())
    return sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path))


def _has(path: str, character: str) -> bool:
    """A font draws the same sign for every character that it lacks."""
    with suppress(OSError):  # such as a font of pictures in one size
        font = _font(path, 16, ImageFont.Layout.BASIC)
        own, lacking = (font.getmask(each) for each in (character, _NO_CHARACTER))
        is_lacking = (own.size, bytes(own)) == (lacking.size, bytes(lacking))
        return not is_lacking or character == " "
    return False


def _needs_shaping(text: str) -> bool:
    """Whether it runs from the right, or has signs that join the letters around them."""
    return any(
        unicodedata.bidirectional(character) in ("R", "AL")
        or unicodedata.category(character) == "Mc"
        for character in text
    )


@lru_cache(maxsize=32)
def _font(path: str, size: int, layout: ImageFont.Layout | None = None) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=layout)
