"""Move the tables of `arrays.j2` to the end, and leave a declaration where each one stood."""

import re
from dataclasses import replace

from stumpc.compiler.tidy.outline import Item, join

_TABLE = re.compile(r"^(?:/\*.*\*/\n)?TABLE (\w+ \w+\[\d+\]) = \{\n(?: .*\n)*\};\n\n?", re.M)


def set_aside(source: str) -> tuple[str, dict[str, str]]:
    """The source with declarations only, and the table of each."""
    tables = {}

    def declare(table: re.Match[str]) -> str:
        declaration = f"DECLARE_TABLE({table[1]});"
        tables[declaration] = table[0]
        return declaration + "\n"

    return _TABLE.sub(declare, source), tables


def definitions(items: list[Item], tables: dict[str, str]) -> str:
    """The tables that are still declared, each under the same conditions."""
    declared = (item for item in items if item.code in tables)
    return join(replace(item, text="\n" + tables[item.code], heading="") for item in declared)


def macros(tables: dict[str, str]) -> set[str]:
    """The macros that stand for numbers in the tables."""
    return set(re.findall(r"[ {,(]([A-Z_]+)(?=[,}()])", "".join(tables.values())))
