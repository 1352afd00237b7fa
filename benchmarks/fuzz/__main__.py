"""Fuzz the readers, and count the inputs that reach each step.

    python -m benchmarks.fuzz [--count N] [--first N] [--only NAME] [--sanitize]

An input follows from its number alone, so `--first N --count 1` repeats it. The exit status is 1
after any fault: a crash, a hang, a warning, any exception but `stumpc.Error`, a complaint that is
not one line naming the file, or C that differs from the reference evaluator.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import chdir
from pathlib import Path

import stumpc
from benchmarks.fuzz.models import Effort, exercise
from benchmarks.fuzz.runs import Fuzzer
from benchmarks.fuzz.targets import TARGETS, write_images
from tests.sanitizers import SANITIZING_CC, sanitizing_environment

STEPS = (
    "inputs", "distinct", "accepted", "emitted", "rewritten", "plain C", "integer C", "vector C",
    "interpreted", "shortened", "trained",
)  # fmt: skip
_UNOPTIMISED = """sh -c 'exec cc "$@" -O0' cc"""
# TinyCC builds in milliseconds. It lacks <cpuid.h> and atomics, which one thread does not need.
_TINY = "tcc -I{folder} '-D__atomic_fetch_add(at,n,order)=((*(at)+=n)-n)'"
_NO_CPUID = "#define __get_cpuid(...) 0\n#define __get_cpuid_count(...) 0\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=115_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--only", action="append", choices=TARGETS, help="a reader to fuzz")
    parser.add_argument("--sanitize", action="store_true", help="models only, under ASan and UBSan")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs that found a fault")
    options = parser.parse_args()
    if options.sanitize and "ASAN_OPTIONS" not in os.environ:
        os.execve(sys.executable, sys.orig_argv, sanitizing_environment())
    keep = options.keep and options.keep.absolute()
    with tempfile.TemporaryDirectory(prefix="stumpc-fuzz-") as folder, chdir(folder):
        os.environ.setdefault("STUMPC_CACHE", folder)
        fuzzer = _prepare(options.only or list(TARGETS), options.sanitize)
        faults = _report(fuzzer, range(options.first, options.first + options.count), keep)
    sys.exit(bool(faults))


def _prepare(names: list[str], sanitized: bool) -> Fuzzer:
    write_images()
    stumpc.set_threads(1)
    if sanitized:
        names = [name for name in names if TARGETS[name].use is exercise]
        effort = Effort(
            SANITIZING_CC, SANITIZING_CC, plain=0.02, integer=0.04, vector=0.03, interpreted=1
        )
    else:
        Path("cpuid.h").write_text(_NO_CPUID)
        plain = _TINY.format(folder=Path.cwd()) if shutil.which("tcc") else _UNOPTIMISED
        effort = Effort(
            plain,
            _UNOPTIMISED,
            plain=0.1,
            integer=0.15,
            interpreted=0.2,
            shortened=0.02,
            trained=0.03,
        )
    effort.use_vectors()
    seeds = {
        name: [seed.encode() if isinstance(seed, str) else seed for seed in TARGETS[name].seeds()]
        for name in names
    }
    return Fuzzer(seeds, effort, sanitized)


def _report(fuzzer: Fuzzer, numbers: range, keep: Path | None) -> int:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    seen, faults = set(), 0
    for number, steps, digest, fault in fuzzer.run(numbers):
        name = fuzzer.name_of(number)
        counts[name].update(["inputs", *["distinct"] * (digest not in seen), *steps])
        seen.add(digest)
        if fault:
            faults += 1
            print(f"Fault in input {number} ({name}), after {steps}:\n{fault}", flush=True)
        if fault and keep:
            keep.mkdir(exist_ok=True)
            (keep / f"{number}-{TARGETS[name].file}").write_bytes(fuzzer.content_of(number))
    rows = {name: counts[name] for name in fuzzer.seeds} | {"all": sum(counts.values(), Counter())}
    print(" " * 18, *(f"{step:>12}" for step in STEPS))
    for name, row in rows.items():
        print(f"{name:18}", *(f"{row[step]:12,}" for step in STEPS))
    print(f"{faults} faults")
    return faults


if __name__ == "__main__":
    main()
