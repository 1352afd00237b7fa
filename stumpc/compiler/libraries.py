"""The sources of the shared libraries that the runtime loads."""

import hashlib
import tempfile
from dataclasses import replace
from pathlib import Path

from stumpc.compiler import emit, toolchain
from stumpc.compiler.lowering.plan import Plan
from stumpc.model import CellWindow, Columns, Model
from stumpc.runtime.library import ENTRY

_LARGE = 1 << 13  # bytes
_FLAGS = toolchain.ISA_FLAGS | {"ssse3": ["-mssse3"]}


def build_library(
    model: Model, plan: Plan, isas: list[str], description: bytes, target: str | None = None
) -> bytes:
    """A library with a variant for each instruction set, which chooses among them when loaded.

    Without a description it holds no model, and takes its tables at run time.
    """
    has_assembler = Path(toolchain.find_compiler(target)[0]).stem != "tcc"
    can_link = isinstance(model.input, Columns | CellWindow) and plan.built_in and has_assembler
    plan, linked = _linking(plan) if can_link else (plan, {})
    facts = emit.facts(model, plan, "stumpc")
    source = emit.library("library/library.c.j2", description=description, **facts)
    variants = isas if facts["vector"] else ["baseline"]
    # All but the oldest x86 CPUs add a byte shuffle to their baseline.
    if (
        "baseline" in variants
        and "avx2" in toolchain.family_isas(target)
        and "pick_bytes" in source
    ):
        variants = [*variants[:-1], "ssse3", "baseline"]
    units = [(source, [*_FLAGS[v], f"-DSTUMPC_VARIANT=stumpc_{v}"]) for v in variants]
    entry = emit.render("library/entry.c.j2", entry=ENTRY, variants=variants)
    with tempfile.TemporaryDirectory(prefix="stumpc-") as folder:
        if linked:
            units.append((_linked_source(linked, Path(folder)), ["-I", folder]))
        return toolchain.build([*units, (entry, [])], target)


def _linked_source(tables: dict[str, bytes], folder: Path) -> str:
    """Each table goes into a file named by its hash, since Zig's cache knows only names."""
    names = {name: hashlib.sha256(content).hexdigest() for name, content in tables.items()}
    for name, content in tables.items():
        (folder / names[name]).write_bytes(content)
    return emit.render("library/linked.c.j2", files=names)


def _linking(plan: Plan) -> tuple[Plan, dict[str, bytes]]:
    """The plan with its large tables left to the linker, and the bytes of each."""
    groups = {
        name: [replace(t, is_linked=t.rows.nbytes > _LARGE) for t in tables]
        for name, tables in plan.tables.items()
    }
    linked = {t.name: t.rows.tobytes() for tables in groups.values() for t in tables if t.is_linked}
    return replace(plan, tables=groups), linked


def build_grouping() -> bytes:
    return toolchain.build([(emit.render("library/grouping.c.j2"), [])])
