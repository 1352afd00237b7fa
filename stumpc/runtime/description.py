"""What a library says about the model in it, so that it needs no other file."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

from stumpc.model import All, Columns, Model, Output, Sum, SuperTree, Window
from stumpc.model.rules import unshortened


class Description(NamedTuple):
    name: str
    input: Window | Columns
    output: Output
    stages: int
    by_score: bool  # whether the sign of a score is always the decision


def describe(model: Model) -> bytes:
    kind = "window" if isinstance(model.input, Window) else "columns"
    facts: dict[str, Any] = {
        "name": model.name,
        kind: asdict(model.input),
        "output": asdict(model.output),
    }
    plain = unshortened(model.rule)
    facts["stages"] = len(plain.rules) if isinstance(plain, All) else 1
    facts["by_score"] = isinstance(model.rule, Sum | SuperTree)
    return json.dumps(facts).encode()


def read_description(text: bytes) -> Description:
    facts = json.loads(text, object_hook=lambda fields: {k: _frozen(v) for k, v in fields.items()})
    source = Window(**facts["window"]) if "window" in facts else Columns(**facts["columns"])
    output = Output(**facts["output"])
    return Description(facts["name"], source, output, facts["stages"], facts.get("by_score", False))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
