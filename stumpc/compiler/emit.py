"""Fill the templates, and tidy the C that they make."""

import json
import math
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from stumpc.compiler.lowering.cells.tile import kept_octaves
from stumpc.compiler.lowering.plan import Plan
from stumpc.compiler.tidy import constants, lines, outline, tables, unused, variants
from stumpc.model import CellWindow, Columns, Ensemble, Model, PixelPatch, Sum, Window
from stumpc.model.rules import tests, unshortened, walk
from stumpc.runtime.library import HIT

TEMPLATES = Path(__file__).parent.parent / "templates"


def render(template: str, **facts: Any) -> str:
    return lines.wrap(_fill(template, **facts))


def library(template: str, **facts: Any) -> str:
    """A tidy source that is built once for each instruction set."""
    items, last = _outline(template, **facts)
    return outline.join(items) + last


def detector(template: str, **facts: Any) -> str:
    """A tidy source that chooses its instruction set by itself."""
    items, last = _outline(template, **facts)
    if not variants.has_variants(items):
        return lines.wrap(outline.join(items) + last)
    parts = variants.split(items)._asdict()
    return render("export/variants.c.j2", name=facts["name"], tables=last, **parts)


def _outline(template: str, **facts: Any) -> tuple[list[outline.Item], str]:
    """The code that the model uses, and the text of its tables."""
    unwanted = "" if facts["columns"] else " FLASH_(MEMORY|PLACE)"  # no image fits an AVR
    code, every_table = tables.set_aside(re.sub(unwanted, "", _fill(template, **facts)))
    items = unused.used(outline.parse(constants.settle(code)), tables.macros(every_table))
    last = _fill("tables.c.j2", tables=tables.definitions(items, every_table))
    return items, re.sub(unwanted, "", last)


def _fill(template: str, **facts: Any) -> str:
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
        "by_score": model.policy.weighted_votes or isinstance(source, CellWindow),
        "colour": source if isinstance(source, PixelPatch) else None,
        "columns": source if isinstance(source, Columns) else None,
        "score": "int64_t" if plan.constants["INTEGER"] and takes_windows else plan.types["total"],
        "hit_bytes": HIT.itemsize,
        "pixels_per_hit": pixels_per_hit(model),
        "reads_colour": isinstance(source, CellWindow) and source.colour,
        "octave_sides": kept_octaves(source) if isinstance(source, CellWindow) else (),
        "landmarks": model.landmarks,
        "names_its_objects": any(stage.classes for stage in model.second_stages),
        "classes": model.classes,
    }


def pixels_per_hit(model: Model) -> int:
    """The default workspace has room for one accepted window in so many pixels.

    A first stage for every class is lenient: in a crowd, it passes a tenth of its finest windows.
    """
    if isinstance(model.input, CellWindow) and any(stage.classes for stage in model.second_stages):
        stride = model.input.cell * min(view.min_scale for view in model.views)
        return math.ceil(min(8 * stride * stride, 256))
    return 64 if model.policy.coarse else 256


def _summary(model: Model) -> str:
    source, plain = model.input, unshortened(model.whole_rule)
    if isinstance(plain, Ensemble):
        return f"{len(plain.columns)} tests in an {plain} on {source}"
    sums = sum(isinstance(rule, Sum) for rule in walk(plain))
    count = sum(1 for _ in tests(plain))
    first = f"{count} tests in {sums} sum{'s' * (sums != 1)} on {source}"
    later = sum(len(trees) for stage in model.second_stages for trees in stage.trees)
    return f"{first}, and then {later} trees on crops" if later else first


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(paste=_paste, fixed=lambda value: round(256 * value))
    environment.filters.update(fill=lines.fill, quoted=_quoted, signed=_signed)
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
