"""An output file that survives a kill or a full disk.

Records go to NAME.partial, which becomes NAME only when it is whole. NAME.checkpoint says how much
of it is safely on disk, and what was asked for. A later run cuts off the rest and goes on.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from stumpc.errors import Error
from stumpc.formats.files import naming, write_atomically
from stumpc.formats.native import VERSION

CHECKPOINT_SECONDS = 1.0
_WAY_OUT = "use --restart to discard that run, or name another output"


@dataclass
class Progress:
    """The last input that was begun has this `index`, and `records` of its results are written."""

    index: int = 0
    records: int = 0
    results: int = 0
    boxes: int = 0
    failures: int = 0


class Job(NamedTuple):
    """`recipe` holds all that shapes the records, apart from the model and the inputs' `names`."""

    recipe: dict[str, Any]
    names: Sequence[str]


class Journal:
    """`fingerprint` gives the model's, as a version of the model format makes it.

    `earlier` gives the job as earlier releases would have noted it. A run of theirs goes on in its
    own order, which `names` then has.
    """

    def __init__(
        self,
        output: Path,
        job: Job,
        fingerprint: Callable[[int], str],
        earlier: Callable[[], Iterable[Job]],
    ) -> None:
        self.progress, self.names = Progress(), job.names
        self._output, self._job, self._earlier = output, job, earlier
        self._partial, self._checkpoint = Path(f"{output}.partial"), Path(f"{output}.checkpoint")
        self._fingerprint = cache(lambda version: repr(fingerprint(version)))
        self._digest, self._digested, self._due = hashlib.sha256(), 0, 0.0
        self._file: BinaryIO

    @contextmanager
    def writing(self, header: bytes, restart: bool) -> Iterator[None]:
        with naming(self._output):
            if self._output.is_dir():
                raise Error("this is a folder; name a file")
            self._output.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._partial.open("ab")
        try:
            with naming(self._output):
                self._begin(header, restart)
            yield
            with naming(self._output):
                self._finish()
        finally:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()

    def add(self, record: bytes) -> None:
        """Call it once `progress` counts the record."""
        with naming(self._partial):
            self._file.write(record)
        if time.monotonic() >= self._due:
            self._commit()

    def _begin(self, header: bytes, restart: bool) -> None:
        _lock(self._file)
        written = self._file.seek(0, os.SEEK_END)
        kept = self._restore(written) if written and not restart else 0
        if not kept:
            self._checkpoint.unlink(missing_ok=True)
        self._file.seek(self._file.truncate(kept))
        if not kept:
            self._commit()  # so that no partial output is ever without its checkpoint
            self._file.write(header)

    def _restore(self, written: int) -> int:
        """Take up the checkpoint's progress, and give the length of the output that it covers."""
        try:
            saved = json.loads(self._checkpoint.read_bytes())
            progress = Progress(**{key: int(count) for key, count in saved["progress"].items()})
            recipe, model = dict(saved["recipe"]), self._fingerprint(saved.get("model version", 1))
            length, inputs = int(saved["length"]), saved["inputs"]
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            raise Error(f"{self._checkpoint.name} is missing or damaged; {_WAY_OUT}") from None
        if not progress.results:
            return 0
        self.progress = progress
        changed = ["model"] if recipe.pop("model", None) != model else []
        if differing := _differences(recipe, self._job.recipe):
            is_earlier = any(not _differences(recipe, job.recipe) for job in self._earlier())
            changed += [] if is_earlier else differing
        if not self._take_order(inputs):
            changed.append("inputs")
        if changed:
            raise Error(f"an unfinished run differs in its {', '.join(changed)}; {_WAY_OUT}")
        if not 0 < length <= written:
            raise Error(f"{self._partial.name} has been cut short; {_WAY_OUT}")
        return length

    def _take_order(self, digest: str) -> bool:
        """Put the names in the order that gives the checkpoint's digest, if one does."""

        def orders() -> Iterator[Sequence[str]]:
            yield self._job.names
            for job in self._earlier():
                yield list(dict.fromkeys([*job.names, *self._job.names]))

        for names in orders():
            self.names, self._digest, self._digested = names, hashlib.sha256(), 0
            if self._inputs_so_far() == digest:
                return True
        return False

    def _commit(self) -> None:
        with naming(self._partial):
            self._sync()
        recipe = {key: repr(value) for key, value in self._job.recipe.items()}
        state = {
            "recipe": recipe | {"model": self._fingerprint(VERSION)},
            "model version": VERSION,
            "inputs": self._inputs_so_far(),
            "length": self._file.tell(),
            "progress": asdict(self.progress),
        }
        write_atomically(self._checkpoint, json.dumps(state))
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def _finish(self) -> None:
        self._sync()
        if sys.platform == "win32":  # which renames no open file
            self._file.close()
        self._partial.replace(self._output)
        self._checkpoint.unlink(missing_ok=True)

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def _inputs_so_far(self) -> str:
        """A digest of the names that were begun. Those after them may change between runs."""
        for name in self.names[self._digested : self.progress.index + 1]:
            self._digest.update(os.fsencode(f"{name}\0{Path(name).absolute()}\0"))
            self._digested += 1
        return self._digest.hexdigest()


def _differences(saved: dict[str, str], recipe: dict[str, Any]) -> list[str]:
    """A setting that is left out is None."""
    return [key for key in recipe | saved if saved.get(key, "None") != repr(recipe.get(key))]


def _lock(file: BinaryIO) -> None:
    """The system lets go of this lock however the process ends."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error("another run is writing this file") from None
