"""All that a run learns from, apart from the negatives that it mines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.data.samples import Sample
from stumpc.errors import Error
from stumpc.model import All, Model, Sum
from stumpc.model.validate import validate
from stumpc.trainers.channels.layout import Layout
from stumpc.trainers.channels.positives import Copies, Cutter
from stumpc.trainers.channels.scenes import Scene, Scenes
from stumpc.trainers.inputs import NO_NEGATIVES
from stumpc.trainers.job import Job
from stumpc.trainers.settings import Settings
from stumpc.trainers.strategies import without_trailing_stages
from stumpc.trainers.weak.kernels import Array

_FEWEST_COPIES = 8  # of an object, where `augment_to` allows


@dataclass(frozen=True)
class Materials:
    """Each view has its own copies."""

    layout: Layout
    scenes: Scenes
    copies: list[Copies]
    held_out_copies: list[Copies]

    @classmethod
    def of(
        cls, job: Job, objects: Sequence[Sample], backgrounds: Sequence[Sample],
        layout: Layout,
    ) -> Self:  # fmt: skip
        settings = job.settings
        scenes = Scenes.read(objects, backgrounds, layout.shrink, job)
        scenes = scenes.holding_out(settings.held_out, layout.classes, settings.seed)
        if not any(scene.complete for scene in scenes):
            raise Error(NO_NEGATIVES)
        layout = layout.in_colour(scenes.colour if settings.colour is None else settings.colour)
        counts = _counts(layout, scenes.training)
        wanted = settings.augment_to * share_of_work(len(layout.views))
        rates = np.maximum(wanted, np.minimum(_FEWEST_COPIES * counts, 2 * wanted)) / counts.clip(1)
        rates = rates if wanted else np.ones(len(counts))
        job.report("cutting positives", 0, 1)
        detector = interpret(Model(layout.window, Sum(()), views=layout.views[:1]))
        cut = partial(Cutter(detector, layout, settings, rates).cut, job.threads)
        return cls(layout, scenes, cut(scenes.training, 0), cut(scenes.held_out, 1))

    def with_held_out(self) -> Self:
        both = zip(self.copies, self.held_out_copies, strict=True)
        return replace(self, copies=list(map(Copies.joined, both)))

    def finished(self, model: Model, settings: Settings) -> Model:
        """The model for images of their own size. A lone view's rule is the model's."""
        shrink, views = self.layout.shrink, []
        for view in model.views:
            assert view.rule is not None
            rule = without_trailing_stages(view.rule, settings.drop_trailing)
            least, most = view.min_scale * shrink, view.max_scale * shrink
            views.append(
                replace(
                    view, label=view.label or model.name, rule=rule, min_scale=least, max_scale=most
                )
            )
        if len(views) == 1:
            rule = All((model.rule, *(rule.rules if isinstance(rule, All) else (rule,))))
            return validate(replace(model, rule=rule, views=(replace(views[0], rule=None),)))
        return validate(replace(model, views=tuple(views)))


def share_of_work(views: int) -> float:
    """What each view gets of the samples, so that a dozen classes take far under twelve times."""
    return min(math.sqrt(2 / views), 1)


def _counts(layout: Layout, scenes: Sequence[Scene]) -> Array:
    numbers = [layout.nearest_views(scene.boxes, scene.labels) for scene in scenes]
    return np.bincount(np.concatenate(numbers).astype(int), minlength=len(layout.views))
