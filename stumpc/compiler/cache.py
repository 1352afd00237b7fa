"""Built libraries, kept by a hash of all that went into them.

An entry is a folder named by that hash. The library in it is named by the hash of its own bytes
and renamed into place, so processes may build at once, and a damaged file is noticed and rebuilt.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from stumpc.errors import Error
from stumpc.formats.files import write_atomically

_PACKAGE = Path(__file__).parent.parent
_INGREDIENTS = ("compiler", "formats", "model", "runtime", "templates")


def cache_folder() -> Path:
    return Path(os.environ.get("STUMPC_CACHE") or platformdirs.user_cache_dir("stumpc"))


def cached(key: bytes, suffix: str, build: Callable[[], bytes]) -> Path:
    """The path of the library for this key, which `build` makes if there is none."""
    entry = cache_folder().absolute() / _digest(_own_source().encode() + key)
    for path in entry.glob(f"[!.]*{suffix}"):
        with suppress(OSError):
            if path.stem == _digest(path.read_bytes()):
                return path
    try:
        library = build()
    except OSError as error:
        raise Error(f"building in the temporary folder failed: {error.strerror}") from error
    path = entry / (_digest(library) + suffix)
    try:
        write_atomically(path, library)
    except Error as error:
        raise Error(f"cannot write the cache (STUMPC_CACHE names another): {error}") from error
    return path


@cache
def _own_source() -> str:
    """Changes whenever the code that makes a library does."""
    files = sorted(path for part in _INGREDIENTS for path in (_PACKAGE / part).rglob("*.*"))
    sources = (path.read_bytes() for path in files if path.suffix in (".py", ".h", ".j2"))
    return _digest(b"".join(sources))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
