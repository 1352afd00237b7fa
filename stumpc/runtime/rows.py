"""Classify a batch of table rows where they lie, on several threads if there are many."""

from typing import Any

from numpy.typing import NDArray

from stumpc.runtime.library import Library, ffi
from stumpc.runtime.threads import scratch, share, thread_count

_LEAST_SHARE = 4096  # rows; fewer would not repay waking a thread
_SHARES_PER_THREAD = 4


def classify_rows(
    library: Library, rows: NDArray[Any], why: int, results: NDArray[Any], threads: int | None
) -> None:
    """Fill `results` for aligned float32 or float64 rows with any strides."""
    calls, first, count = library.calls, rows.ctypes.data, len(rows)
    workers = min(thread_count(threads), count // _LEAST_SHARE or 1)
    step = max(count if workers == 1 else count // (_SHARES_PER_THREAD * workers), _LEAST_SHARE)
    starts = iter(range(0, count, step))

    def work() -> None:
        workspace = ffi.from_buffer(scratch(calls.workspace_bytes))
        for start in starts:
            part = results[start : start + step]
            calls.classify_rows(
                library.tables, first + start * rows.strides[0], len(part), *rows.strides,
                rows.itemsize, why, workspace, ffi.from_buffer(part),
            )  # fmt: skip

    share(work, workers)
