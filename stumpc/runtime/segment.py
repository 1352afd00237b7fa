"""Classify every pixel of an image, in bands of lines that threads share."""

from typing import Any

from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.images import Pixels
from stumpc.runtime.library import Library, ffi
from stumpc.runtime.threads import scratch, share, thread_count

_LEAST_BAND = 1 << 14  # pixels; fewer would not repay waking a thread
_BANDS_PER_THREAD = 4
_LONGEST_SIDE = 2**31 - 1


def segment_image(
    library: Library, rgb: Pixels, why: int, results: NDArray[Any], threads: int | None
) -> None:
    """Fill `results` (height, width) for an image (height, width, 3) with any strides."""
    height, width = results.shape
    workers = min(thread_count(threads), results.size // _LEAST_BAND or 1)
    if max(height, width) > _LONGEST_SIDE:
        raise Error(f"a side of the image is longer than {_LONGEST_SIDE:,} pixels")
    if not results.size:
        return
    image = ffi.new("colour_image *", (rgb.ctypes.data, width, height, *rgb.strides))
    step = height if workers == 1 else -(-height // (_BANDS_PER_THREAD * workers))
    tops, calls = iter(range(0, height, step)), library.calls

    def work() -> None:
        memory = ffi.from_buffer(scratch(calls.workspace_bytes)), ffi.from_buffer(results)
        for top in tops:
            calls.segment(library.tables, image, top, min(top + step, height), why, *memory)

    share(work, workers)
