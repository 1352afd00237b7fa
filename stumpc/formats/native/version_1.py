"""Version 1 of the format, to and from today's document. Unknown keys pass on to the reader."""

from typing import Any

Document = dict[str, Any]

# The keys that each type always had, in their order, and the flags that were left out when false.
_KEYS = {
    "columns": ("count", "names", "precision", "categories"),
    "colour-patch": ("width", "height"),
    "window": ("width", "height", "min_deviation", "opencv_scan", "scale_factor", "min_neighbors"),
    "sum": ("threshold", "bias", "precision", "floors", "terms"),
    "all": ("rules",),
    "any": ("rules",),
    "noisy-or": ("threshold", "views"),
    "super-tree": ("original", "tree", "tail"),
    "screen": ("original", "trace", "ceilings"),
}
_FLAGS = {"columns": ("exact_sets",), "window": ("sparse", "weighted_votes"), "noisy-or": ("gate",)}
_POLICY = ("scale_factor", "min_neighbors", "sparse", "weighted_votes")


def upgraded(old: Document) -> Document:
    new = {**old, **upgraded_input(_complete(old["input"]))}
    new["head"] = upgraded_head({key: new.pop(key) for key in ("labels", "link_scale")})
    new["features"] = list(map(_upgraded_feature, old["features"]))
    return new | {"rule": _upgraded_rule(old["rule"]), "name": old["name"], "notes": old["notes"]}


def upgraded_input(old: Document) -> Document:
    """The model's `input`, and the `policy` that a window used to hold."""
    source = old | {"type": "pixel-patch"} if old["type"] == "colour-patch" else dict(old)
    policy = {key: source.pop(key) for key in _POLICY if key in source}
    return {"input": source, "policy": policy}


def upgraded_head(old: Document) -> Document:
    return {"type": "threshold", **old}


def _upgraded_feature(old: list[Any]) -> list[Any]:
    return ["haar", old[1:], old[0] == "tilted"] if old[0] in ("haar", "tilted") else old


def _upgraded_rule(old: Document) -> Document:
    new = _complete(old)
    match old["type"]:
        case "all" | "any":
            new["rules"] = list(map(_upgraded_rule, old["rules"]))
        case "noisy-or":
            new["views"] = list(map(_upgraded_sum, old["views"]))
            new["gate"] = {"type": "gate", **old["gate"]} if "gate" in old else None
        case "super-tree":
            nodes, ends = old["tree"]
            new["original"] = _upgraded_sum(old["original"])
            new["tree"] = [nodes, list(map(_upgraded_end, ends))]
        case "screen":
            new["original"] = _upgraded_rule(old["original"])
            new |= {"type": "prefilter", "sum": _upgraded_sum(new.pop("trace"))}
    return new


def _upgraded_sum(old: Document) -> Document:
    """Where only a sum may stand, it no longer says its type."""
    new = _complete(old)
    if (kind := new.pop("type")) != "sum":
        raise ValueError(f"expected a sum, not a rule of type {kind!r}")
    return new


def _upgraded_end(end: Any) -> Any:
    if isinstance(end, bool):
        return end
    total, settled = end
    return {"type": "open-end", "total": total, "settled": settled}


def _complete(old: Document) -> Document:
    if old["type"] not in _KEYS:
        raise ValueError(f"unknown type {old['type']!r}")
    return old | {key: old[key] for key in _KEYS[old["type"]]}


def downgraded(new: Document) -> Document:
    """For a detector's fingerprint in the resume files of that time; nothing is stored so."""
    return {
        "format": new["format"],
        "version": 1,
        "name": new["name"],
        "notes": new["notes"],
        "input": _picked(new["input"] | new["policy"]),
        "labels": new["head"]["labels"],
        "link_scale": new["head"]["link_scale"],
        "features": list(map(_downgraded_feature, new["features"])),
        "rule": _downgraded_rule(new["rule"]),
    }


def _downgraded_feature(new: list[Any]) -> list[Any]:
    return ["tilted" if new[2] else "haar", *new[1]] if new[0] == "haar" else new


def _downgraded_rule(new: Document) -> Document:
    old: Document = {"type": "sum", **new}
    if old["type"] == "prefilter":
        old |= {"type": "screen", "trace": new["sum"]}
    old |= {key: _downgraded_rule(old[key]) for key in ("original", "trace") if key in old}
    old |= {key: list(map(_downgraded_rule, old[key])) for key in ("rules", "views") if key in old}
    if gate := old.get("gate"):
        old["gate"] = {"axes": gate["axes"], "modes": gate["modes"]}
    if "tree" in old:
        nodes, ends = old["tree"]
        old["tree"] = [nodes, [e if type(e) is bool else [e["total"], e["settled"]] for e in ends]]
    return _picked(old)


def _picked(fields: Document) -> Document:
    kind = fields["type"]
    flags = (flag for flag in _FLAGS.get(kind, ()) if fields[flag])
    return {key: fields[key] for key in ("type", *_KEYS.get(kind, ()), *flags)}
