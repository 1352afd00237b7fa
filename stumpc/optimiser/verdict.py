"""What a shortened model promises, and where it pays, in words."""

from stumpc.compiler.costs import quickest
from stumpc.compiler.lowering.target import TARGETS
from stumpc.model import Model, Prefilter, Rule, rules

NOTHING_PAYS = "Nothing pays: no shortened form is quicker than the original, so that is what runs."
_CLAIMS = {
    "loss": "loses at most {:.2%} of what the original accepts",
    "extra": "accepts at most {:.2%} of what the original rejects",
    "changed": "changes at most {:.2%} of the labels",
}


def certificate(model: Model) -> list[str]:
    """The bounds in a model's notes."""
    notes = model.notes
    return [
        f"With {notes['confidence']:.0%} confidence, on inputs like the samples, the bounded model "
        f"{claim.format(notes[f'certified_{kind}'])} (trial: {notes[f'{kind}_trial']})."
        for kind, claim in _CLAIMS.items()
        if f"certified_{kind}" in notes
    ]


def caution(model: Model) -> str | None:
    """What to know of a shortened model that is no quicker at the compiler's defaults."""
    plain, built = rules.unshortened(model.rule), quickest(model, TARGETS["auto"]).rule
    if _has_prefilter(model.rule) and not _has_prefilter(built):
        return (
            "The prefilter does not pay in vectors, so it is left out, and no decision changes, "
            "unless you name a shape."
        )
    if built != plain or model.policy.coarse:
        return None
    if quickest(model, TARGETS["small"]).rule != plain:
        return "It pays in the small and integer shapes; the default shape runs the original."
    return NOTHING_PAYS


def _has_prefilter(rule: Rule) -> bool:
    return any(isinstance(each, Prefilter) for each in rules.walk(rule))
