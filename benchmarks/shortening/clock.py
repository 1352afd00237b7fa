"""Interleaved timing, for the benchmarks of this folder."""

import time
from collections.abc import Callable, Sequence

import numpy as np


def best_seconds(works: Sequence[Callable[[], object]], rounds: int = 5) -> np.ndarray:
    """The least time that each takes, on this thread."""
    times = np.empty((rounds, len(works)))
    for turn, which in np.ndindex(times.shape):
        start = time.thread_time()
        works[which]()
        times[turn, which] = time.thread_time() - start
    return times.min(0)
