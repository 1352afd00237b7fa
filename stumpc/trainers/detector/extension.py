"""Teaches a detector on channels more objects, with a second detector that shares its scan.

The new one is trained as any other, on the new images alone. Its views and its second stage then
join the old ones, which accept the same windows with the same scores as before.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stumpc.data.matching import FALSE, match
from stumpc.data.samples import Sample, class_named
from stumpc.errors import Error, require
from stumpc.formats.parsing import some
from stumpc.model import All, Any, CellWindow, Label, Model, Rule, SecondStage, Sum, View
from stumpc.model.limits import MAX_SECOND_STAGES
from stumpc.model.rules import unshortened
from stumpc.model.validate import validate
from stumpc.trainers.detector.first_stage import VOTES_A_POINT
from stumpc.trainers.detector.second_stage import with_last_step
from stumpc.trainers.detector.sizes import rescaled
from stumpc.trainers.detector.training import DetectorTraining
from stumpc.trainers.detector.training_set import Part
from stumpc.trainers.job import Job

_DROPS = (0, *(2 ** (np.arange(24) / 2)).tolist())  # of the new scores, in points
_MATCHED_CHANCES = 0.35, 0.8  # at which the new scores are put on the old scale


def turns_crops(model: Model) -> bool:
    """Then it gives angles, and what extends it must too."""
    return any(not stage.stretched for stage in model.second_stages)


def with_more_views(
    old: Model,
    job: Job,
    objects: Sequence[Sample],
    backgrounds: Sequence[Sample],
    false_growth: float,
) -> Model:
    require(
        len(old.second_stages) < MAX_SECOND_STAGES,
        f"{old.name!r} has {MAX_SECOND_STAGES} second stages, the most that a model holds; "
        "train a new one on all the images",
    )
    objects = _with_landmarks_of(old, [_named_as_in(old, sample) for sample in objects])
    training = _Training.start(job, objects, backgrounds)
    training.old = old
    while not (reason := training.add_layer()):
        pass
    new = _on_scale_of(old, training.finish(reason))

    missed, false, _ = training.errors(old)
    for drop in _DROPS:
        extended = _joined(old, _less_sure(new, old.classes, drop))
        still, more, of_new_classes = training.errors(extended)
        if more <= false_growth * max(false, 1):  # among so few images, none at all may be luck
            break
    counts = [f"misses went from {missed:,} to {still:,}"]
    if known := [name for name in new.classes if name in old.classes]:
        counts.append(f"false boxes of {some(known)} from {false:,} to {more:,}")
    if added := [name for name in new.classes if name not in known]:
        counts.append(f"false boxes of {some(added)} are {of_new_classes:,}")
    notes: dict[str, Label] = {
        "misses before": missed,
        "misses after": still,
        "false boxes before": false,
        "false boxes after": more,
        "extended": f"in {training.judged_on}, {'; '.join(counts)}",
    }
    return validate(replace(extended, notes=notes))


@dataclass
class _Training(DetectorTraining):
    """Of a detector that reads the channels and the levels of the `old` one."""

    old: Model = field(init=False)

    def errors(self, model: Model) -> tuple[int, int, int]:
        """Its misses, and its false boxes of old and of new classes. Only the old can grow."""
        trial = self._validation.trial(rescaled(model, 1 / self.data.shrink)).on_plain_images()
        is_old = np.isin(self.data.classes, self.old.classes)
        missed, false = 0, np.zeros(len(is_old), int)
        for found, truth in zip(
            trial.above(model.policy.min_neighbors).found, trial.validation.truths, strict=True
        ):
            (matches,) = match(found, truth)
            missed += int(truth.counted.sum() - np.sum(matches >= 0))
            false += np.bincount(found.class_ids[matches == FALSE], minlength=len(false))
        return missed, int(false[is_old].sum()), int(false[~is_old].sum())

    @property
    def judged_on(self) -> str:
        kind = "held-out" if self.data.holds_out else "training"
        return f"{self._validation.plain:,} {kind} images"

    def _untrained(self, cell: int | None = None) -> Model:
        window, policy = _window(self.old), self.old.policy
        model = super()._untrained(window.cell)
        shared = replace(
            model.policy,
            scale_factor=policy.scale_factor,
            overhang=policy.overhang,
            grouping=policy.grouping or policy.suppression,
        )
        own = replace(window, width=_window(model).width, height=_window(model).height)
        return replace(model, input=own, policy=shared)

    def _last_part(self) -> Part:
        """The held-out images have yet to count the false boxes, so it does not learn from them."""
        return self.data.training


def _named_as_in(model: Model, sample: Sample) -> Sample:
    """Objects without a class are of the model's class, if it has only one."""
    labels, classes = sample.named("").labels.tolist(), model.classes
    if "" in labels and len(classes) > 1:
        raise Error("the model has several classes, so the new objects need labels; give --label")
    labels = [class_named(name, classes) or name or classes[0] for name in labels]
    return replace(sample, labels=np.array(labels, str))


def _with_landmarks_of(model: Model, samples: list[Sample]) -> list[Sample]:
    """All the objects of a model have the same landmarks."""
    marked = {n for each in samples for n in np.nonzero(np.isfinite(each.points()))[1].tolist()}
    if marked and not model.landmarks:
        warnings.warn(f"{model.name!r} has no landmarks, so these are not learnt", stacklevel=4)
        return [replace(sample, landmarks=None) for sample in samples]
    if model.landmarks and not marked:
        message = "the new objects have no landmarks, so they get the model's average ones"
        warnings.warn(message, stacklevel=4)
    elif len(marked) != model.landmarks:
        raise Error(
            f"{model.name!r} has {model.landmarks} landmarks and the new objects have "
            f"{len(marked)}; mark the same ones, or none"
        )
    return samples


def _on_scale_of(old: Model, new: Model) -> Model:
    """A score gets the chance that it has in the old model or, without any, the same threshold."""
    (stage,) = new.second_stages
    own, wanted = (_scores_of_chances(model) for model in (new, old))
    if wanted[0] >= wanted[1]:
        own, wanted = ((0, model.policy.min_neighbors) for model in (new, old))
    slope = (wanted[1] - wanted[0]) / (own[1] - own[0])
    weight, bias = max(slope * stage.weight, 1 / 256), wanted[0] + slope * (stage.bias - own[0])

    # The old floor for proposals holds for all, so the new votes are scaled to meet it.
    floor = max(new.policy.proposal_votes, VOTES_A_POINT - 1)
    times = old.policy.proposal_votes / floor or 1
    views = tuple(replace(view, weight=times * view.weight) for view in new.views)
    first = replace(stage.steps[0], carry=stage.steps[0].carry / times)
    stage = replace(stage, steps=(first, *stage.steps[1:]), weight=weight, bias=bias)
    if stage.landmarks < old.landmarks:
        stage = _with_average_landmarks(stage, old.second_stages[0])
    return replace(new, views=views, second_stages=(stage,))


def _scores_of_chances(model: Model) -> tuple[float, ...]:
    scores, chances = zip(*model.policy.calibration or [(0, 0)], strict=True)
    return tuple(np.interp(_MATCHED_CHANCES, chances, scores).tolist())


def _with_average_landmarks(stage: SecondStage, old: SecondStage) -> SecondStage:
    """At the same places in the box."""
    (centre, sides), (old_centre, old_sides, *points) = (
        np.reshape(each.shape, (-1, 2)) for each in (stage, old)
    )
    places = centre + (np.array(points) - old_centre) / old_sides * sides
    if (trees := stage.shape_regression) is not None:
        trees = replace(trees, leaves=np.pad(trees.leaves, ((0, 0), (0, 0), (0, places.size))))
    return replace(stage, shape=(*stage.shape, *places.ravel().tolist()), shape_regression=trees)


def _less_sure(model: Model, classes: Sequence[str], drop: float) -> Model:
    (stage,) = model.second_stages
    biases = stage.steps[-1].biases - drop / stage.weight * np.isin(stage.classes, classes)
    return with_last_step(model, biases=tuple(biases.tolist()))


def _joined(old: Model, new: Model) -> Model:
    """Both windows lie in the corner of one. It stays square if it was, for quarter turns."""
    window, other = _window(old), _window(new)
    sides = max(window.width, other.width), max(window.height, other.height)
    width, height = (max(sides), max(sides)) if old.makes_quarter_turns else sides
    place = len(old.second_stages)
    new = replace(new, views=tuple(replace(view, second_stage=place) for view in new.views))
    views = (*_independent_views(old), *_independent_views(new))
    gates = (*_gates(old), *_gates(new))
    # Shared first tests pay only where they spare several views the same work.
    is_shared = len(views) > len(gates) and Sum(()) not in gates
    return replace(
        old,
        input=replace(window, width=width, height=height),
        rule=Any(gates) if is_shared else Sum(()),
        views=views,
        second_stages=(*old.second_stages, *new.second_stages),
    )


def _gates(model: Model) -> tuple[Rule, ...]:
    rule = unshortened(model.rule)
    return rule.rules if isinstance(rule, Any) else (rule,)


def _independent_views(model: Model) -> list[View]:
    """Each repeats the model's first tests, since other windows will reach it too."""
    shared, gates = unshortened(model.rule), _gates(model)

    def whole(rule: Rule | None) -> Rule:
        if rule is None:
            return shared
        first = rule.rules[0] if isinstance(rule, All) else rule
        return rule if shared == Sum(()) or first in gates else All((shared, rule))

    return [replace(view, rule=whole(view.rule)) for view in model.plain_views]


def _window(model: Model) -> CellWindow:
    assert isinstance(model.input, CellWindow)
    return model.input
