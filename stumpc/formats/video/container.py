"""A video file's packets and their times, and signs that some are missing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from pathlib import Path
from typing import Any

from stumpc.errors import Error

_MOST_FAILURES = 1000  # in a row, before the rest of a file is given up
_UNKNOWN_SIZE = 0xFFFFFFFF
_listening = threading.Lock()


def pyav() -> Any:
    try:
        import av
    except ImportError:
        raise Error("videos need PyAV: install stumpc's video extra, or pip install av") from None
    return av


def fraction(rational: Any) -> Fraction:
    """Zero for what FFmpeg does not know."""
    return Fraction(rational.numerator, rational.denominator) if rational else Fraction(0)


class Container:
    """`is_damaged` says whether the packets so far showed a gap, or the file an early end."""

    def __init__(self, path: Path) -> None:
        self.is_damaged = False
        with self._heeding_complaints():
            # A playlist may name other places, so only local files are allowed.
            self.file = pyav().open(str(path.resolve()), options={"protocol_whitelist": "file"})
        # PyAV asks for missing times to be made up, which puts those of an AVI a frame late.
        self.file.flags &= ~pyav().container.Flags.gen_pts.value
        if self.file.format.name == "avi":  # whose reader does not notice an early end
            with path.open("rb") as file:
                stated = int.from_bytes(file.read(8)[4:], "little")
            self.is_damaged |= self.file.size < stated < _UNKNOWN_SIZE
        # A broadcast's clock starts anywhere, and may jump.
        self.is_broadcast = bool(self.file.format.flags & pyav().format.Flags.ts_discont.value)
        self.start = Fraction(self.file.start_time or 0, 10**6) * self.is_broadcast

    def close(self) -> None:
        self.file.close()

    def packets(self) -> Iterator[Any]:
        """Those of every stream, past any that cannot be read."""
        is_matroska = "matroska" in self.file.format.name
        packets, failures = self.file.demux(), 0
        while failures < _MOST_FAILURES:
            try:
                with self._heeding_complaints() if is_matroska else nullcontext():
                    packet = next(packets, None)
            except pyav().FFmpegError:
                packets, failures, self.is_damaged = self.file.demux(), failures + 1, True
                continue
            if packet is None:
                return
            if packet.size:
                failures, self.is_damaged = 0, self.is_damaged or packet.is_corrupt
                yield packet

    @contextmanager
    def _heeding_complaints(self) -> Iterator[None]:
        """The reader of Matroska skips damage, and says so only in the log."""
        log = pyav().logging
        with _listening, log.Capture() as lines:
            level, skips = log.get_level(), log.get_skip_repeated()
            log.set_level(log.ERROR)
            log.set_skip_repeated(False)
            try:
                yield
            finally:
                log.set_level(level)
                log.set_skip_repeated(skips)
        self.is_damaged |= any("matroska" in source for _, source, _ in lines)


class Clock:
    """Gives a stream's times, in its own ticks, from the file's start and always rising."""

    def __init__(self, container: Container, stream: Any) -> None:
        self._may_jump = container.is_broadcast
        self._shift = -round(container.start / fraction(stream.time_base))
        self._last: int | None = None
        self._end = 0

    def time(self, stated: int | None, duration: int) -> int:
        time = self._end if stated is None else stated + self._shift
        if self._last is not None and time <= self._last:
            if self._may_jump:
                self._shift += self._end - time
            time = self._end if self._may_jump else self._last + 1
        self._last, self._end = time, time + max(duration, 1)
        return time
