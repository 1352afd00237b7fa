"""Reading and writing whole files, with errors that name the file."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from stumpc.errors import Error

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    _check_path(path)
    return Path(path)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before any complaint that the block raises."""
    _check_path(path)
    try:
        yield
    except OSError as error:
        raise Error(f"{path}: {error.strerror or error}") from error
    except Error as error:
        raise Error(f"{path}: {error}") from error


def read_limited(path: PathLike, limit: int) -> bytes:
    """A whole file or pipe, unless it holds more than `limit` bytes."""
    content = io.BytesIO()
    with Path(path).open("rb") as file:
        while content.write(file.read(1 << 20)):  # one read would reserve the whole limit
            if content.tell() > limit:
                raise Error(f"the file is larger than the limit of {limit >> 20:,} MB")
    return content.getvalue()


def replaceable(path: PathLike) -> Path:
    """The file that a path leads to, or will."""
    target = Path(os.path.realpath(path))  # `resolve` raises on a loop of links
    if target.exists() and not target.is_file():
        raise Error("this is a folder, a device or a pipe; name a file")
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    with naming(path):
        target = replaceable(path)
        scratch = target.parent / f".{os.urandom(16).hex()}{target.suffix}"
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def filling(path: PathLike) -> Iterator[Path]:
    """`replacing`, for a block that reads as it writes: its complaints keep their words."""
    with ExitStack() as stack:
        scratch = stack.enter_context(replacing(path))
        try:
            yield scratch
        except Error as error:
            with suppress(Error):
                stack.__exit__(Error, error, None)
            raise


def write_atomically(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_together(folder: PathLike, texts: dict[str, str]) -> list[Path]:
    """Write files that only work as a set. None is replaced until all are on the disk."""
    paths = [as_path(folder) / name for name in texts]
    with ExitStack() as stack:
        for path, text in zip(paths, texts.values(), strict=True):
            stack.enter_context(filling(path)).write_bytes(text.encode())
    return paths


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected the path of a file or folder, not {type(path).__name__}")
    if "\0" in str(path):
        raise Error(f"{str(path)!r}: a path cannot hold a null character")
