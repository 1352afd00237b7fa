"""Teaches a channel detector more objects, as new views beside the old ones.

The old views stay as they are, so every window that was accepted still is. The new ones are short
cascades in the same window, whose votes are lowered until the false boxes are within bounds.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stumpc.data.samples import Sample
from stumpc.errors import Error
from stumpc.formats.tables.headings import loosely
from stumpc.model import All, Any, Label, Model, Rule, Sum, View
from stumpc.model.rules import unshortened
from stumpc.model.validate import validate
from stumpc.trainers.channels.layout import Layout
from stumpc.trainers.channels.rounds import Rounds
from stumpc.trainers.channels.scenes import labels_of
from stumpc.trainers.channels.validation import VOTES, Trial
from stumpc.trainers.job import Job

_LOWERINGS = 0.85 ** np.arange(20)


def with_more_views(
    old: Model, job: Job, objects: Sequence[Sample], backgrounds: Sequence[Sample],
    false_growth: float,
) -> Model:  # fmt: skip
    if old.inspection or not old.views:
        raise Error(f"{old.name!r} was not made by stumpc train; for faces, extend face-frontal")
    objects = [_named_as_in(old, picture) for picture in objects]
    rounds = Rounds.start(job, objects, backgrounds, Layout.beside(old, objects))
    while not rounds.add_layer():
        pass
    first, views = _gate_and_views(old)
    new = rounds.model
    both = replace(old, rule=Any((first, new.rule)), views=(*views, *new.views))
    scenes = rounds.materials.scenes.for_judging
    trial, bar = Trial.of(both, scenes, job.workers), old.policy.min_neighbors

    def weighed(share: float) -> Model:
        """A new class has no false boxes to keep to, so it keeps its own best threshold."""
        shares = (bar / VOTES * (share if view.label in old.classes else 1) for view in new.views)
        added = (
            replace(view, weight=max(view.weight * own, 1 / 256))
            for view, own in zip(new.views, shares, strict=True)
        )
        return replace(both, views=(*views, *added))

    def errors(trial: Trial) -> tuple[int, int]:
        counts = {label: trial.errors(label) for label in new.classes}
        false = (false for label, (_, false) in counts.items() if label in old.classes)
        return sum(missed for missed, _ in counts.values()), sum(false)

    missed, false = errors(Trial.of(old, scenes, job.workers))
    for share in _LOWERINGS.tolist():
        still, more = errors(replace(trial, model=weighed(share)))
        if more <= false_growth * max(false, 1):  # among so few images, none at all may be luck
            break
    notes: dict[str, Label] = {
        "misses before": missed, "misses after": still,
        "false boxes before": false, "false boxes after": more,
        "extended": f"in {len(scenes):,} of the new images, misses went from {missed:,} to "
        f"{still:,} and false boxes from {false:,} to {more:,}",
    }  # fmt: skip
    return validate(replace(weighed(share), notes=notes))


def _named_as_in(model: Model, picture: Sample) -> Sample:
    """Objects without a class are of the model's class, if it has only one."""
    known = {loosely(name): name for name in model.classes}
    if len(known) == 1:
        known[""] = model.classes[0]
    labels = [known.get(loosely(name), name) for name in labels_of(picture).tolist()]
    if "" in labels:
        raise Error("the model has several classes, so the new objects need labels")
    return replace(picture, labels=np.array(labels, str))


def _gate_and_views(model: Model) -> tuple[Rule, tuple[View, ...]]:
    """The first tests, and the views, each with a rule of its own."""
    rule = unshortened(model.rule)
    if all(view.rule for view in model.views):
        return rule, model.views
    first, *rest = rule.rules if isinstance(rule, All) and rule.rules[1:] else (Sum(()), rule)
    return first, tuple(replace(view, rule=view.rule or All(tuple(rest))) for view in model.views)
