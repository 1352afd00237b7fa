"""Fill the templates."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from stumpc.compiler.lowering.plan import Plan
from stumpc.model import CellWindow, Columns, Model, PixelPatch, Sum, Window
from stumpc.model.rules import tests, unshortened, walk
from stumpc.runtime.library import HIT

TEMPLATES = Path(__file__).parent.parent / "templates"


def render(template: str, **facts: Any) -> str:
    return _environment().get_template(template).render(**facts)


def facts(model: Model, plan: Plan, name: str) -> dict[str, Any]:
    """What the templates know about a model."""
    source = model.input
    takes_windows = not isinstance(source, Columns)
    return {
        **vars(plan),
        **plan.tables,
        **plan.code,
        "name": name,
        "title": model.name,
        "credit": str(model.notes.get("credit", "")),
        "summary": _summary(model),
        "labels": model.head.labels,
        "window": source if isinstance(source, Window | CellWindow) else None,
        "policy": model.policy,
        "colour": source if isinstance(source, PixelPatch) else None,
        "columns": source if isinstance(source, Columns) else None,
        "score": "int64_t" if plan.constants["INTEGER"] and takes_windows else plan.types["total"],
        "hit_bytes": HIT.itemsize,
    }


def _summary(model: Model) -> str:
    source, plain = model.input, unshortened(model.rule)
    sums = sum(isinstance(rule, Sum) for rule in walk(plain))
    count = sum(1 for _ in tests(plain))
    return f"{count} tests in {sums} sum{'s' * (sums != 1)} on {source}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["paste"] = _paste
    environment.filters.update(quoted=_quoted, signed=_signed)
    return environment


def _paste(*names: str) -> str:
    """Plain C, which Jinja never reads."""
    return "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)


def _quoted(value: object) -> str:
    """A user's text for a C comment: one line of ASCII that cannot end it or form a trigraph."""
    return re.sub(r"[*?]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value))


def _signed(weight: int, first: bool) -> str:
    """What stands before a term of this weight in a sum."""
    sign = ("-" if weight < 0 else "") if first else (" - " if weight < 0 else " + ")
    return sign + (f"{abs(weight)} * " if abs(weight) != 1 else "")
