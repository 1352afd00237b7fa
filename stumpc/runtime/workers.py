"""Where the pieces of a large job run: on local threads, or on the workers of a Dask cluster."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.runtime.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_A_THREAD = 3  # in flight, so that no thread waits for the slowest
_unpacking = threading.Lock()


@dataclass(frozen=True)
class Workers:
    """`threads` local threads or, given a Dask client, its cluster."""

    threads: int
    client: Any = None

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], bundle: int = 1
    ) -> Generator[Result, None, None]:
        """Like `map`, in order. It works only a little ahead of its reader, so memory stays flat.

        A cluster is sent the function once, and the items `bundle` at a time.
        """
        if self.client is not None:
            yield from self._on_cluster(function, iter(items), bundle)
            return
        with Pool(self.threads) as pool:
            yield from _in_order((pool.submit(function, i) for i in items), lambda: self.threads)

    def _on_cluster(
        self, function: Callable[[Item], Result], items: Iterator[Item], bundle: int
    ) -> Iterator[Result]:
        from distributed import KilledWorker
        from distributed.client import CancelledError

        client, bundles = self.client, iter(lambda: list(islice(items, bundle)), [])
        try:
            # A task's result, unlike scattered data, is made again if its workers die.
            parcel = client.submit(bytes, pickle.dumps(function), pure=False)
            tasks = (client.submit(_run, parcel, pickle.dumps(b), pure=False) for b in bundles)
            for results in _in_order(tasks, lambda: sum(client.nthreads().values())):
                yield from results
        except KilledWorker as error:
            raise Error("one task has killed several Dask workers; see their logs") from error
        except (CancelledError, OSError) as error:
            raise Error(
                f"the Dask scheduler was lost or stopped the job: {brief(error)}"
            ) from error


@contextmanager
def open_workers(scheduler: object, threads: int) -> Iterator[Workers]:
    """`scheduler` is None for local threads, a Dask scheduler's address, or a client to borrow."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_connect(scheduler))
        if scheduler is not None and not hasattr(scheduler, "nthreads"):
            kind = type(scheduler).__name__
            raise Error(f"the scheduler must be an address or a Dask client, not {kind}")
        yield Workers(threads, scheduler)


def _connect(address: str) -> Any:
    if not address.strip():
        raise Error("the scheduler's address is empty")
    try:
        from distributed import Client
    except ImportError:
        raise Error(
            "a scheduler needs Dask: install stumpc's dask extra, or pip install distributed"
        ) from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach the Dask scheduler {address}: {brief(error)}") from error


def _in_order(tasks: Iterator[Future[Result]], threads: Callable[[], int]) -> Iterator[Result]:
    """Taking from `tasks` starts them. The threads are counted anew, since a cluster may grow."""
    started: deque[Future[Result]] = deque()
    while True:
        ahead = _TASKS_A_THREAD * max(threads(), 1)
        for _ in range(ahead):
            started.extend(islice(tasks, max(ahead - len(started), 0)))
            if not started:
                return
            yield started.popleft().result()


def _run(parcel: bytes, bundle: bytes) -> list[Any]:
    with _unpacking:  # which may build a detector: once for all of a worker's threads
        function = _unpack(parcel)
    return list(map(function, pickle.loads(bundle)))


_unpack = lru_cache(maxsize=4)(pickle.loads)
