"""What a shortened model promises, and where it pays, in words."""

from stumpc.compiler.costs import quickest
from stumpc.compiler.lowering.target import TARGETS
from stumpc.model import Model, Prefilter, Rule, rules
from stumpc.optimiser.certificate import NEW_INPUTS

NOTHING_PAYS = "Nothing pays: no shortened form is quicker than the original, so that is what runs."
_CLAIMS = {
    "loss": "loses at most {:.2%} of what the original accepts",
    "extra": "accepts at most {:.2%} of what the original rejects",
    "changed": "changes at most {:.2%} of the labels",
}
_MANY_CLASSES = {"loss": "loses at most {:.2%} of each class"}
LABELS_ONLY = "The gain is for labels only: probabilities and scores still take the whole model."


def certificate(model: Model) -> list[str]:
    """The bounds in a model's notes, and their condition."""
    notes, lines = model.notes, []
    claims = _CLAIMS | _MANY_CLASSES if len(model.head.labels) > 2 else _CLAIMS
    for kind, claim in claims.items():
        if (bound := notes.get(f"certified_{kind}")) is not None:
            lines.append(
                f"With {notes['confidence']:.0%} confidence, the bounded model "
                f"{claim.format(bound)} (trial: {notes[f'{kind}_trial']})."
            )
    if lines:
        lines.append(f"This holds for {notes.get('holds_for', NEW_INPUTS)}.")
    return lines


def promise(model: Model) -> list[str]:
    """What may change, beside the model before any shortening."""
    if lines := certificate(model):
        return lines
    if not _has_prefilter(model.rule):
        return ["No decision changes."]
    if _has_prefilter(quickest(model, TARGETS["auto"]).rule):
        return ["Some decisions may change, with no bound."]
    return ["In a shape that you name, some decisions may change, with no bound."]


def caution(model: Model) -> str | None:
    """What to know of a shortened model that is no quicker at the compiler's defaults."""
    plain, built = rules.unshortened(model.rule), quickest(model, TARGETS["auto"]).rule
    if _has_prefilter(model.rule) and not _has_prefilter(built):
        return "The prefilter does not pay in vectors, so it is left out unless you name a shape."
    if built != plain or model.policy.coarse:
        return None
    if quickest(model, TARGETS["small"]).rule != plain:
        return "It pays in the small and integer shapes; the default shape runs the original."
    return NOTHING_PAYS


def _has_prefilter(rule: Rule) -> bool:
    return any(isinstance(each, Prefilter) for each in rules.walk(rule))
