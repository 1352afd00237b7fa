"""The flash, workspace and stack that exported C needs, read from a real build."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from stumpc.compiler import pipeline, toolchain
from stumpc.compiler.boards import check_frame
from stumpc.compiler.emit import pixels_per_hit
from stumpc.compiler.lowering.cells.tile import kept_octaves
from stumpc.compiler.lowering.target import TARGETS
from stumpc.errors import Error
from stumpc.model import CellWindow, Model, Rule, Window
from stumpc.model.rules import parts
from stumpc.runtime import elf

CORTEX_M = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb"
_FLAGS = "-Os", "-fstack-usage", "-ffunction-sections", "-fdata-sections"
_RECURSIVE = "run_rule", "run_chain", "run_prefilter", "run_part", "grey_pixel"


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
    check_frame(frame)
    compiler = compiler or (CORTEX_M if shutil.which(CORTEX_M.split()[0]) else None)
    command = toolchain.named_compiler(compiler, "--cc") if compiler else toolchain.find_compiler()
    with tempfile.TemporaryDirectory(prefix="stumpc-") as scratch:
        folder = Path(scratch)
        pipeline.export(model, folder, name="probe", shape=shape)
        with (folder / "probe.c").open("a") as source:
            source.write(f"char workspace[{_workspace(model, shape, *frame)}] = {{0}};\n")
        toolchain.run([*command, *_FLAGS, "-c", "probe.c", "-o", "probe.o"], folder)
        # Exported code has no variables, so the workspace is all that starts as zeros.
        workspace = sum(size for size, stored in _sections(folder / "probe.o") if not stored)
        link = ["-nostartfiles", *_entries(model), "probe.o", "-lm", "-o", "probe.elf"]
        toolchain.run([*command, *link], folder)
        flash = sum(size for size, stored in _sections(folder / "probe.elf") if stored)
        stack = _stack(folder / "probe.su", _depth(model.whole_rule))
    return Footprint(compiler or Path(command[0]).name, flash, workspace, stack)


def _workspace(model: Model, shape: str, width: int, height: int) -> str:
    """A constant of C, so that no code for the target need run."""
    if not isinstance(window := model.input, CellWindow):
        return f"WORKSPACE_BYTES({width:d}, {height:d})"
    if TARGETS[shape].small:
        return f"PROBE_WORKSPACE_SIZE({width:d}, {height:d})"
    # A plane's octaves take a third more than its first, in rows of whole vectors.
    planes = (
        f"({width // side:d}u + 4 * LANES) * {height // side + 3:d}ull * 4 / 3 + 48 * LANES"
        for side in [1, *kept_octaves(window)[1:]]
    )
    hits = 32 + width * height // pixels_per_hit(model)
    return f"SCAN_BYTES + SUBJECT_HEAD + 192 + {' + '.join(planes)} + {hits:d} * sizeof(hit)"


def _entries(model: Model) -> list[str]:
    """The link keeps what a program calls: for a detector, the one call that suits its frames."""
    if not isinstance(model.input, Window | CellWindow):
        return ["-Wl,-e,probe_workspace_size"]
    needs_find = isinstance(model.input, CellWindow) and model.input.colour
    return ["-Wl,--gc-sections,-e,probe_" + ("find" if needs_find else "detect")]


def _sections(path: Path) -> list[elf.Section]:
    content = path.read_bytes()
    if not content.startswith(elf.MARK):
        raise Error("the footprint needs a compiler that makes ELF files; name one with --cc")
    return elf.sections(content)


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
