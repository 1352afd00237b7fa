"""The threads that share one job, and the memory that each of them works in."""

import os
import threading
from collections.abc import Callable
from functools import cache
from numbers import Integral
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.runtime.pool import Pool

Result = TypeVar("Result")

_MOST_THREADS = 256
_default: int | None = None
_local = threading.local()


def set_threads(count: int | None) -> None:
    """Set how many threads a call uses unless it is told otherwise.

    None means the usable cores. As in `cv2.setNumThreads`, so does a negative count, and 0 means 1.
    """
    global _default
    if isinstance(count, Integral) and count < 1:
        count = None if count else 1
    _default = None if count is None else thread_count(count)


def thread_count(asked: int | None = None) -> int:
    if asked is None:
        if hasattr(os, "sched_getaffinity"):
            return _default or len(os.sched_getaffinity(0))
        return _default or os.cpu_count() or 1
    if not isinstance(asked, Integral) or asked < 1:
        raise Error(f"the number of threads must be a whole number of at least 1, not {asked!r}")
    return min(int(asked), _MOST_THREADS)


def share(work: Callable[[], Result], threads: int) -> list[Result]:
    """Run `work` here and on other threads. Any one run must be able to finish the whole job."""
    helpers = [_pool().submit(work) for _ in range(threads - 1)]
    try:
        own = work()
    finally:
        others = [helper.result() for helper in helpers if not helper.cancel()]
    return [own, *others]


def scratch(size: int) -> NDArray[np.uint8]:
    """This thread's own memory, which is reused so that its pages stay mapped."""
    if len(getattr(_local, "memory", ())) < size:
        _local.memory = np.zeros(size, np.uint8)
    memory: NDArray[np.uint8] = _local.memory
    return memory


@cache
def _pool() -> Pool:
    return Pool(_MOST_THREADS)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
