"""Makes each input from its number, and tries it under caps on time and memory."""

import multiprocessing
import resource
import signal
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import NamedTuple

from numba.core import event

import stumpc
from benchmarks.fuzz.models import Effort
from benchmarks.fuzz.mutations import mutate
from benchmarks.fuzz.targets import TARGETS

CPU_SECONDS = 10  # for one input, apart from the compiler's
WAITING_SECONDS = 300  # for one input, by the clock
MEMORY_BYTES = 4 << 30  # for one input, beyond what is mapped already
_INPUTS_A_CHILD = 10_000  # libraries are never unloaded, so they add up


class Trial(NamedTuple):
    """The steps that an input passed, a hash of it, and any fault."""

    number: int
    steps: list[str]
    digest: int
    fault: str


class _Patience(event.Listener):
    """The first input to need one of numba's loops may wait for it to be compiled."""

    def on_start(self, _: event.Event) -> None:
        signal.setitimer(signal.ITIMER_PROF, WAITING_SECONDS)

    def on_end(self, _: event.Event) -> None:
        pass


@dataclass
class Fuzzer:
    seeds: dict[str, list[bytes]]
    effort: Effort
    sanitized: bool

    def run(self, numbers: range) -> Iterator[Trial]:
        for start in range(0, len(numbers), _INPUTS_A_CHILD):
            yield from self._supervise(numbers[start : start + _INPUTS_A_CHILD])

    def _supervise(self, numbers: range) -> Iterator[Trial]:
        """A child process does the work, and is replaced when an input kills it."""
        while numbers:
            receiver, sender = multiprocessing.Pipe(duplex=False)
            child = multiprocessing.get_context("fork").Process(
                target=self._work, args=(numbers, sender)
            )
            child.start()
            sender.close()
            try:
                while numbers and receiver.poll(WAITING_SECONDS):
                    yield receiver.recv()
                    numbers = numbers[1:]
            except EOFError:
                child.join()
            finally:
                child.kill()
                child.join()
            if numbers:
                hung = child.exitcode in (-signal.SIGPROF, -signal.SIGKILL)
                yield Trial(numbers[0], [], 0, "hang" if hung else f"crash: {child.exitcode}")
                numbers = numbers[1:]

    def name_of(self, number: int) -> str:
        shares = [TARGETS[name].share for name in self.seeds]
        return Random(f"target {number}").choices(list(self.seeds), shares)[0]

    def content_of(self, number: int) -> bytes:
        rng, name = Random(f"content {number}"), self.name_of(number)
        with warnings.catch_warnings(action="ignore"):
            return mutate(rng, rng.choice(self.seeds[name]), TARGETS[name].mutations)

    def _work(self, numbers: range, results: Connection) -> None:
        warnings.simplefilter("error")
        event.register("numba:compile", _Patience())
        for number in numbers:
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            if not self.sanitized:  # the sanitizer maps terabytes, and has a cap of its own
                _cap_memory()
            content, steps, fault = self.content_of(number), [], ""
            try:
                for step in self._steps(number, content):
                    steps.append(step)
            except Exception:
                fault = traceback.format_exc(-3)
            Path(TARGETS[self.name_of(number)].file).unlink()  # another reader might look at it
            results.send(Trial(number, steps, hash(content), fault))

    def _steps(self, number: int, content: bytes) -> Iterator[str]:
        target = TARGETS[self.name_of(number)]
        (path := Path(target.file)).write_bytes(content)
        self.effort.use_vectors()
        try:
            found = target.read(path)
        except stumpc.Error as error:
            if not (str(error).isprintable() and len(str(error)) < 1000):
                raise AssertionError(f"not one short line: {str(error)[:200]!r}") from None
            if not str(error).startswith((target.file, "too few")):
                raise AssertionError(f"the file is not named: {error}") from None
            return
        yield "accepted"
        yield from target.use(found, Random(number), self.effort)


def _cap_memory() -> None:
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MEMORY_BYTES, most))
