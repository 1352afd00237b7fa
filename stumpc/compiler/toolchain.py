"""Find a C compiler and build shared libraries with it."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from stumpc.compiler import cache
from stumpc.errors import Error
from stumpc.runtime.library import open_code
from stumpc.runtime.pool import Pool

_SUFFIXES = {"windows": ".dll", "macos": ".dylib", "linux": ".so"}
_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
SUFFIX = _SUFFIXES[_SYSTEM]

# Best first. "baseline" is what every CPU of the family has: SSE2 or NEON.
ISA_FLAGS = {
    "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mpopcnt"],
    "avx2": ["-mavx2", "-mpopcnt"],
    "baseline": [],
    "plain": ["-DSTUMPC_PLAIN_VECTORS"],
}
_TEMPLATES = Path(__file__).parent.parent / "templates/library"
_OPTIMISE = "-O2"
_FLAGS = ["-std=c99", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-fno-math-errno"]
# What GCC and Clang read from the environment.
_COMPILER_VARIABLES = """CCC_OVERRIDE_OPTIONS COMPILER_PATH CPATH C_INCLUDE_PATH GCC_EXEC_PREFIX
LD_RUN_PATH LIBRARY_PATH MACOSX_DEPLOYMENT_TARGET SDKROOT"""
_GET_ZIG = "pip install ziglang"


def usable_isas() -> list[str]:
    """The instruction sets that this CPU runs, best first, by the test that libraries carry."""
    *wide, baseline = family_isas()
    if wide:
        probe = open_code(cached(b"cpu", _build_probe))
        wide = [isa for isa in wide if getattr(probe, f"stumpc_runs_{isa}")()]
    return [*wide, baseline, "plain"]


def family_isas(target: str | None = None) -> list[str]:
    """The instruction sets that a library needs to do its best on any CPU of the family."""
    is_x86 = (target or platform.machine().lower()).startswith(("x86_64", "amd64"))
    return ["avx512", "avx2", "baseline"] if is_x86 else ["baseline"]


def library_suffix(target: str | None) -> str:
    return _SUFFIXES[_system(target)]


def find_compiler(target: str | None = None) -> list[str]:
    """Zig for a target; else the command that `CC` names, or the first of the usual compilers."""
    zig = _find_zig()
    if target:
        if not zig:
            raise Error(f"building for {target} needs Zig: {_GET_ZIG}")
        return [*zig, "-target", target]
    if named := os.environ.get("CC", "").strip():
        return named_compiler(named, "CC")
    usual = [[found] for name in ("cc", "gcc", "clang") if (found := shutil.which(name))]
    if not (usual or zig):
        raise Error(f"no C compiler was found: install gcc or clang, or {_GET_ZIG}")
    # What Windows has on its PATH is often for another C runtime, or for 32 bits.
    return zig if zig and (_SYSTEM == "windows" or not usual) else usual[0]


def named_compiler(command: str, namer: str) -> list[str]:
    try:
        program, *flags = shlex.split(command, posix=os.name == "posix")
    except ValueError as error:
        raise Error(f"{namer} must be a command, not {command!r}") from error
    if found := shutil.which(program):
        return [found, *flags]
    raise Error(f"the C compiler {program!r}, named by {namer}, was not found")


def cached(key: bytes, make: Callable[[], bytes]) -> Path:
    """The path of this compiler's library for a key, which `make` builds if there is none."""
    return cache.cached(_identity().encode() + key, SUFFIX, make)


def build(units: list[tuple[str, list[str]]], target: str | None = None) -> bytes:
    """Compile each source with its own flags, and link them into one library."""
    compiler, library = find_compiler(target), "library" + library_suffix(target)
    is_zig = Path(compiler[0]).stem == "zig"
    # Zig would first build a C library. On Linux, the process that loads this one has its own.
    bare = ["-nostdlib"] if is_zig and _system(target) == "linux" else []
    with tempfile.TemporaryDirectory(prefix="stumpc-") as scratch:
        folder = Path(scratch)
        commands = []
        for index, (source, flags) in enumerate(units):
            (folder / f"{index}.c").write_text(source, encoding="utf-8")
            names = "-c", f"{index}.c", "-o", f"{index}.o"
            commands.append([*compiler, _OPTIMISE, *_FLAGS, *flags, *names])
        with Pool(len(commands)) as pool:
            list(pool.map(lambda command: run(command, folder), commands))
        objects = [command[-1] for command in commands]
        run([*compiler, "-O2", "-shared", *bare, *objects, "-o", library], folder)
        return (folder / library).read_bytes()


def run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise Error(f"the C compiler {command[0]} failed: {cause.strip()}")


def _identity() -> str:
    """All that shapes a library besides its source: the programs, their flags and settings."""
    compiler = find_compiler()
    # In CC="ccache gcc", the compiler is not the first word.
    programs = [Path(found).resolve() for word in compiler if (found := shutil.which(word))]
    files = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in programs]
    settings = [os.environ.get(name) for name in _COMPILER_VARIABLES.split()]
    return repr((platform.machine(), compiler, files, _OPTIMISE, _FLAGS, ISA_FLAGS, settings))


def _build_probe() -> bytes:
    parts = (_TEMPLATES / name for name in ("export.h", "cpu.h", "probe.h"))
    return build([("".join(part.read_text("utf-8") for part in parts), [])])


def _find_zig() -> list[str]:
    """Left alone, Zig builds for the very CPU that it runs on, with aids to debugging."""
    spec = find_spec("ziglang")
    found = spec and spec.origin and shutil.which("zig", path=Path(spec.origin).parent)
    return [found, "cc", "-mcpu=baseline", "-g0", "-fno-sanitize=undefined"] if found else []


def _system(target: str | None) -> str:
    if target is None:
        return _SYSTEM
    if parts := re.fullmatch(r"\w+-(linux|windows|macos)(\.[\d.]+)?(-[\w.]+)?", str(target)):
        return parts[1]
    raise Error(
        "the target must be like aarch64-linux-gnu, x86_64-windows-gnu or aarch64-macos, "
        f"not {target!r}"
    )
