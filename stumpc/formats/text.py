"""Text files as editors and spreadsheets save them."""

import codecs

from stumpc.errors import Error
from stumpc.formats.files import PathLike, read_limited

MAX_BYTES = 1 << 30


def read_text(path: PathLike, limit: int = MAX_BYTES) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252. Every line end becomes a newline."""
    from bs4 import UnicodeDammit  # here, so that a command without such a file starts sooner

    content = read_limited(path, limit)
    encodings = ["utf-8", "windows-1252", "latin-1"]  # the last takes any bytes
    if content in (b"", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return ""
    text = UnicodeDammit(content, user_encodings=encodings).unicode_markup or ""
    if "\0" in text:
        raise Error("this is not plain text; save it as CSV or text, in UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_lines(path: PathLike) -> list[tuple[int, str]]:
    """The number and stripped text of each line, but for empty ones and `#` comments."""
    lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]
