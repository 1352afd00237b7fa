"""The sources of the shared libraries that the runtime loads."""

from stumpc.compiler import emit, toolchain
from stumpc.compiler.lowering.plan import Plan
from stumpc.model import Model
from stumpc.runtime.library import ENTRY

_FLAGS = toolchain.ISA_FLAGS | {"ssse3": ["-mssse3"]}


def build_library(
    model: Model, plan: Plan, isas: list[str], description: bytes, target: str | None = None
) -> bytes:
    """A library with a variant for each instruction set, which chooses among them when loaded.

    Without a description it holds no model, and takes its tables at run time.
    """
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
    return toolchain.build([*units, (entry, [])], target)


def build_grouping() -> bytes:
    return toolchain.build([(emit.render("library/grouping.c.j2"), [])])
