"""Everything that the templates need to know about a model."""

from dataclasses import dataclass, field
from typing import Any

from stumpc.compiler.lowering.table import Table


@dataclass
class Plan:
    """`constants` become macros and `types` become typedefs, each named ROLE_type."""

    engine: str  # the folder of templates whose `engine.c.j2` runs the model
    constants: dict[str, Any] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    tables: dict[str, list[Table]] = field(default_factory=dict)  # in groups, each by its name
    code: dict[str, Any] = field(default_factory=dict)  # what templates write out, by its name
    built_in: bool = True  # or else the tables are passed at run time, in the order of their groups
    vector: bool = False  # does the code depend on the instruction set?
    scan_bytes: int = 0  # of workspace, where that is the same for every compiler
