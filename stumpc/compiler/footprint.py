"""The flash, workspace and stack that exported C needs, read from a real build."""

import shutil
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from stumpc.compiler import pipeline, toolchain
from stumpc.errors import Error
from stumpc.model import Model, Rule
from stumpc.model.rules import parts

CORTEX_M = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb"
_LARGEST_SIDE = 1 << 15
_RECURSIVE = "run_rule", "run_chain", "run_screen"
_ALLOCATED, _NO_BITS = 2, 8  # an ELF section's flag and type


class Footprint(NamedTuple):
    """In bytes. Flash includes the library routines that the code calls; stack is a bound."""

    compiler: str
    flash: int
    workspace: int
    stack: int


def footprint(
    model: Model, frame: tuple[int, int], *, shape: str = "small", compiler: str | None = None
) -> Footprint:
    """Builds with -Os: by default for a Cortex-M3 or, with no Arm compiler, for this machine."""
    if not all(0 < side <= _LARGEST_SIDE for side in frame):
        raise Error(f"each side of the frame must be from 1 to {_LARGEST_SIDE}")
    compiler = compiler or (CORTEX_M if shutil.which(CORTEX_M.split()[0]) else None)
    command = toolchain.named_compiler(compiler, "--cc") if compiler else toolchain.find_compiler()
    with tempfile.TemporaryDirectory(prefix="stumpc-") as scratch:
        folder = Path(scratch)
        pipeline.export(model, folder, name="probe", shape=shape)
        with (folder / "probe.c").open("a") as source:
            source.write("char workspace[WORKSPACE_BYTES({:d}, {:d})] = {{0}};\n".format(*frame))
        toolchain.run([*command, "-Os", "-fstack-usage", "-c", "probe.c", "-o", "probe.o"], folder)
        # Exported code has no variables, so the workspace is all that starts as zeros.
        workspace = sum(size for stored, size in _sections(folder / "probe.o") if not stored)
        link = ["-nostartfiles", "-Wl,-e,probe_workspace_size", "probe.o", "-lm", "-o", "probe.elf"]
        toolchain.run([*command, *link], folder)
        flash = sum(size for stored, size in _sections(folder / "probe.elf") if stored)
        stack = _stack(folder / "probe.su", _depth(model.rule))
    return Footprint(compiler or Path(command[0]).name, flash, workspace, stack)


def _sections(path: Path) -> Iterator[tuple[bool, int]]:
    """Whether each section that takes memory is stored in the file, and its size."""
    content = path.read_bytes()
    if not content.startswith(b"\x7fELF"):
        raise Error("the footprint needs a compiler that makes ELF files; name one with --cc")
    order = "<>"[content[5] - 1]
    header, section = (("32xI10xHH", "4xII8xI"), ("40xQ10xHH", "4xIQ16xQ"))[content[4] - 1]
    first, step, count = struct.unpack_from(order + header, content)
    for index in range(count):
        kind, flags, size = struct.unpack_from(order + section, content, first + index * step)
        if flags & _ALLOCATED:
            yield kind != _NO_BITS, size


def _stack(usage: Path, depth: int) -> int:
    """Every function's frame at once, and those that recurse once for each level of rules."""
    if not usage.exists():
        raise Error("the footprint needs a compiler that has -fstack-usage; name one with --cc")
    frames = (line.split("\t") for line in usage.read_text().splitlines())
    return sum(
        int(size) * (depth if any(name in place for name in _RECURSIVE) else 1)
        for place, size, _ in frames
    )


def _depth(rule: Rule) -> int:
    return 1 + max(map(_depth, parts(rule)), default=0)
