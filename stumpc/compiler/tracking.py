"""The library of the tracker's inner loops, built once and cached."""

from functools import cache
from pathlib import Path
from typing import Any

from stumpc.compiler import toolchain
from stumpc.compiler.pipeline import choose_isa
from stumpc.runtime.library import ffi, open_code

_INTERFACE = Path(__file__).parent.parent / "templates/track/interface.h"

ffi.cdef(_INTERFACE.read_text(encoding="utf-8") + "const tracking_calls *stumpc_tracking(void);")


@cache
def kernels() -> Any:
    """The `tracking_calls` of `templates/track/interface.h`."""
    isa = choose_isa(None)

    def build() -> bytes:
        from stumpc.compiler import emit

        # The loops are plain C, which compilers turn into vectors only when asked.
        flags = [*toolchain.ISA_FLAGS[isa], "-O3"]
        return toolchain.build([(emit.render("track/library.c.j2"), flags)])

    return open_code(toolchain.cached(f"tracking {isa}".encode(), build)).stumpc_tracking()
