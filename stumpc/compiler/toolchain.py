"""Find a C compiler and build shared libraries with it."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__

from stumpc.errors import Error

SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")

# Best first. "baseline" is what every CPU of the family has: SSE2 or NEON.
ISA_FLAGS = {
    "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mpopcnt"],
    "avx2": ["-mavx2", "-mpopcnt"],
    "baseline": [],
    "plain": ["-DSTUMPC_PLAIN_VECTORS"],
}
_CPU_NEEDS = {"avx512": "AVX512_SKX", "avx2": "AVX2"}
_FLAGS = ["-std=c99", "-O2", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-fno-math-errno"]


def usable_isas() -> list[str]:
    """The instruction sets that this CPU runs, best first."""
    return [isa for isa in ISA_FLAGS if isa not in _CPU_NEEDS or __cpu_features__[_CPU_NEEDS[isa]]]


def family_isas() -> list[str]:
    """The instruction sets that a library needs to do its best on any CPU of this family."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return ["avx512", "avx2", "baseline"] if is_x86 else ["baseline"]


def find_compiler() -> list[str]:
    """The command that `CC` names or, without it, the first of the usual compilers."""
    if named := shlex.split(os.environ.get("CC", ""), posix=os.name == "posix"):
        if found := shutil.which(named[0]):
            return [found, *named[1:]]
        raise Error(f"the C compiler {named[0]!r}, named by CC, was not found")
    for name in ("cc", "gcc", "clang"):
        if found := shutil.which(name):
            return [found]
    raise Error("no C compiler was found: install gcc or clang, or name one in CC")


def build(units: list[tuple[str, list[str]]]) -> bytes:
    """Compile each source with its own flags, side by side, and link them into one library."""
    compiler = find_compiler()
    with tempfile.TemporaryDirectory(prefix="stumpc-") as scratch:
        folder = Path(scratch)
        commands = []
        for index, (source, flags) in enumerate(units):
            (folder / f"{index}.c").write_text(source, encoding="utf-8")
            commands.append([*compiler, *_FLAGS, *flags, "-c", f"{index}.c", "-o", f"{index}.o"])
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda command: _run(command, folder), commands))
        objects = [command[-1] for command in commands]
        _run([*compiler, "-shared", *objects, "-o", f"library{SUFFIX}"], folder)
        return (folder / f"library{SUFFIX}").read_bytes()


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise Error(f"the C compiler {command[0]} failed: {cause.strip()}")
