"""Ways to change a file. Most keep its syntax, so that the change gets past the parser."""

import copy
import gzip
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random
from typing import Any
from xml.etree import ElementTree

import numpy as np

Mutation = Callable[[Random, bytes], bytes]

_NUMBER = re.compile(rb"(?<![\w.])-?\d+(\.\d*)?([eE][-+]?\d+)?")
_WORD = re.compile(rb"[A-Za-z_][\w:-]*")
_WHOLES = (
    *range(-3, 10), 31, 32, 45, 127, 128, 255, 256, 257, 1023, 1024, 1025, 32767, 32768, 65535,
    65536, 10**6, 2**31 - 1, 2**31, -(2**31), 2**32, 2**63, 2**64, 10**400,
)  # fmt: skip
_REALS = (
    0.0, 0.5, 1.0, 1.0001, 128.0, 5e-324, 2.3e-308, 1e-200, 1e-45, 1e-38, 1e-30, 1e-7, 32767.0,
    16777217.0, 3e9, 1e19, 9e29, 1e30, 3.4028234e38, 3.5e38, 1e300, 1.7976931348623157e308,
)  # fmt: skip
_SPELLINGS = b'nan NaN inf -Infinity .Inf "inf" "-inf" "nan" 1e999 0x1p3 1,5 1_0 null true - ""'
_TEXTS = (
    "", " ", "*/ #error /*", "??/", "\\", '"', "%s%n", "{{ 1 }}", "a\nb", "\0", "\x1b[2J", "\ud800",
    "\u00b2", "\u0663", "\u2028", "\U0001f600", "=1+1", "x" * 5000, "..", "inf", "total",
)  # fmt: skip
_VALUES = (None, True, False, 0, -1, 2**64, 0.5, [], {}, [[]], [None], ["inf"], ["nan"], *_TEXTS)
_DTYPES = ("u1", "i1", "i8", "f2", "f8", "c8", "?", "U3", "S3", "M8[s]", "u1,u1", ">i4")
_LONGEST_STRETCH = 200_000  # bytes; enough to make quadratic work run out of time


def mutate(rng: Random, content: bytes, mutations: tuple[Mutation, ...]) -> bytes:
    """One to a few changes. Never the content as it was."""
    changed = content or rng.randbytes(1)
    while changed == content:
        for mutation in rng.choices(mutations, k=rng.choice((1, 1, 1, 2, 2, 3, 6))):
            # An earlier change may have broken the syntax that this one needs.
            with suppress(Exception):
                changed = mutation(rng, changed)
    return changed


def number(rng: Random, content: bytes) -> bytes:
    found = list(_NUMBER.finditer(content))
    old = rng.choice(found)
    if rng.random() < 0.06:
        new = rng.choice(_SPELLINGS.split())
    elif old[1] or old[2]:
        near = float(old[0]) * rng.choice((-1, 0.5, 1 + 2**-23, 3, 1e3, 1e-3, rng.gauss(0, 1)))
        new = b"%r" % rng.choice((near, rng.choice(_REALS) * rng.choice((1, -1))))
    else:
        new = b"%d" % rng.choice((int(old[0]) + rng.choice((-1, 1)), rng.choice(_WHOLES)))
    return content[: old.start()] + new + content[old.end() :]


def extremes(rng: Random, content: bytes) -> bytes:
    """Gives several of the numbers that are not whole one size, since faults need them together."""
    size, share = rng.choice(_REALS), rng.choice((0.03, 0.1, 0.5))

    def new(old: re.Match[bytes]) -> bytes:
        chosen = (old[1] or old[2]) and rng.random() < share
        return b"%r" % rng.choice((size, -size, size * rng.random())) if chosen else old[0]

    return _NUMBER.sub(new, content)


def word(rng: Random, content: bytes) -> bytes:
    old, other = rng.choices(list(_WORD.finditer(content)), k=2)
    text = rng.choice(_TEXTS).encode(errors="surrogatepass")
    new = rng.choice((other[0], old[0].swapcase(), text))
    return content[: old.start()] + new + content[old.end() :]


def line(rng: Random, content: bytes) -> bytes:
    lines = content.splitlines(keepends=True)
    _rearrange(rng, lines, lines)
    return b"".join(lines)


def cell(rng: Random, content: bytes) -> bytes:
    cells = re.findall(rb"[^,;\t \n]*[,;\t \n]?", content)
    _rearrange(rng, cells, cells)
    return b"".join(cells)


def byte(rng: Random, content: bytes) -> bytes:
    """Half of these fall near either end, where binary files keep their headers."""
    size, noise = len(content), rng.randbytes(rng.choice((1, 1, 2, 4)))
    at = rng.choice((rng.randrange(size), rng.randint(-128, 128) % size))
    head, piece = content[:at], content[at : at + rng.randint(1, 40)]
    tails = (
        b"", noise + content[at:], noise + content[at + len(noise) :], content[at + len(piece) :],
        bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :], piece + content[at:],
    )  # fmt: skip
    if rng.random() < 0.02:
        return head + piece * (_LONGEST_STRETCH // len(piece)) + content[at:]
    return head + rng.choice(tails)


def overwritten(rng: Random, content: bytes) -> bytes:
    """For files of offsets and lengths, which few survive a change of size."""
    at, value = (
        rng.randrange(len(content)),
        rng.choice((0, 1, 2, 127, 128, 255, rng.randrange(256))),
    )
    return content[:at] + bytes([value]) + content[at + 1 :]


def packed(rng: Random, content: bytes) -> bytes:
    return byte(rng, gzip.compress(content, 1, mtime=0))


def json_value(rng: Random, content: bytes) -> bytes:
    """Moves, drops or repeats a part, or puts a value of any type in its place."""
    document = json.loads(content)
    homes = list(_containers(document, ()))
    path, home = rng.choice(homes)
    cousins = [other for other_path, other in homes if other_path[-2:] == path[-2:]]
    key = rng.choice(list(home) if isinstance(home, dict) else range(len(home)))
    if rng.random() < 0.4:
        home[key] = rng.choice(_TEXTS if isinstance(home[key], str) else _VALUES)
    elif isinstance(home, list):
        _rearrange(rng, home, copy.deepcopy(list(rng.choice(cousins))))
    elif rng.random() < 0.2:
        del home[key]
    else:
        home[key] = copy.deepcopy(rng.choice(cousins)[key])
    return json.dumps(document).encode()


def xml_element(rng: Random, content: bytes) -> bytes:
    root = ElementTree.fromstring(content)
    parents = [element for element in root.iter() if len(element)]
    home = rng.choice(parents)
    donor = rng.choice([other for other in parents if other.tag == home.tag or rng.random() < 0.02])
    children = list(home)
    _rearrange(rng, children, copy.deepcopy(list(donor)))
    home[:] = children
    return ElementTree.tostring(root)


def array(rng: Random, content: bytes) -> bytes:
    """Gives an .npy file another type, shape or value, or changes the JSON text that it holds."""
    values = np.load(io.BytesIO(content))
    if values.tobytes().startswith(b'{"') and rng.random() < 0.9:
        values = np.frombuffer(mutate(rng, values.tobytes(), JSON), np.uint8)
    elif rng.random() < 0.3:
        values = values.astype(rng.choice(_DTYPES))
    elif rng.random() < 0.5:
        values = np.resize(values, rng.choices((0, 1, 3, *values.shape), k=rng.randrange(5)))
    else:
        values.flat[rng.randrange(values.size)] = rng.choice((*_WHOLES, *_REALS, np.nan, -np.inf))
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def member(rng: Random, content: bytes) -> bytes:
    """Changes one array of an .npz file, and leaves the archive's checksums right."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice(list(members))
    changed = mutate(rng, members.pop(name), NPY)
    members[name if rng.random() < 0.95 else name[:-4]] = changed
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, rng.choice((0, zipfile.ZIP_DEFLATED)))
    return file.getvalue()


def _rearrange(rng: Random, items: list[Any], donors: list[Any]) -> None:
    at, new = rng.randrange(len(items)), rng.choice(donors)
    many = [items[at]] * rng.choice((2, 2, 2, 2, 3, 9, 40))
    items[at : at + 1] = rng.choice(([], [new], [new, items[at]], many))


def _containers(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict | list) and value:
        yield path, value
        for key, inner in value.items() if isinstance(value, dict) else (("", v) for v in value):
            yield from _containers(inner, (*path, key))


_VALUED = (number, number, number, number, extremes, extremes)
TEXT = (*_VALUED, word, line, cell, byte)
JSON = (*_VALUED, json_value, json_value, json_value, word, byte)
XML = (*_VALUED, xml_element, xml_element, word, cell, byte)
BYTES = (byte,)
FIXED = (byte, *[overwritten] * 7)
NPY = (array, array, array, number, word, byte)
NPZ = (member, member, member, byte)
