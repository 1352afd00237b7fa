"""Fill the templates."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from stumpc.compiler.lowering.plan import Plan
from stumpc.model import Columns, Model, Sum, Window
from stumpc.model.rules import tests, unshortened, walk
from stumpc.runtime.library import HIT

TEMPLATES = Path(__file__).parent.parent / "templates"


def render(template: str, **facts: Any) -> str:
    return _environment().get_template(template).render(**facts)


def facts(model: Model, plan: Plan, name: str) -> dict[str, Any]:
    """What the templates know about a model."""
    source = model.input
    takes_windows = isinstance(source, Window)
    return {
        **vars(plan),
        **plan.tables,
        **plan.code,
        "name": name,
        "title": model.name,
        "credit": str(model.notes.get("credit", "")),
        "summary": _summary(model),
        "labels": model.output.labels,
        "window": source if isinstance(source, Window) and not source.colour else None,
        "colour": source if isinstance(source, Window) and source.colour else None,
        "columns": source if isinstance(source, Columns) else None,
        "score": "int64_t" if plan.constants["INTEGER"] and takes_windows else plan.types["total"],
        "hit_bytes": HIT.itemsize,
    }


def _summary(model: Model) -> str:
    source, plain = model.input, unshortened(model.rule)
    sums = sum(isinstance(rule, Sum) for rule in walk(plain))
    takes = (
        f"a {source.width}x{source.height} {'colour patch' if source.colour else 'window'}"
        if isinstance(source, Window)
        else f"a row of {source.count} columns"
    )
    count = sum(1 for _ in tests(plain))
    return f"{count} tests in {sums} sum{'s' * (sums != 1)} on {takes}"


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
