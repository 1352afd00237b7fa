"""What a run reached on its held-out images, and what would help."""

from collections.abc import Iterator

import numpy as np

from stumpc.formats.parsing import some
from stumpc.model.inputs import Label
from stumpc.trainers.channels.materials import Materials
from stumpc.trainers.channels.mistakes import Mistakes
from stumpc.trainers.channels.validation import Trial

_GOOD = 0.95  # average precision
_PLENTY = 1000  # objects of a class
_FEW_TO_JUDGE = 30  # held-out objects
_TINY = 24  # pixels, as the root of a box's area


def summary(trial: Trial, mistakes: Mistakes, materials: Materials) -> dict[str, Label]:
    """Notes for the model."""
    curves, scenes = trial.curves, materials.scenes
    precision, recall = trial.precision_and_recall
    objects = sum(curve.objects for curve in curves.values())
    where = "held-out" if scenes.held_out else "training"
    reached = (
        f"precision {precision:.0%}, recall {recall:.0%} and average precision "
        f"{trial.average_precision:.2f} on {objects:,} objects in {len(trial.scenes):,} {where} "
        "images"
    )
    if len(curves) > 1:
        each = (f"{name} {curve.average_precision:.2f}" for name, curve in curves.items())
        reached += f" ({', '.join(each)})"
    if unjudged := [name for name in trial.classes if name not in curves]:
        reached += f"; not judged, for want of held-out objects: {', '.join(unjudged)}"
    notes: dict[str, Label] = {"reached": reached, "looks for": _sizes(materials)}
    if advice := "; ".join(_advice(trial, mistakes, materials)):
        notes["advice"] = advice
    return notes


def _sizes(materials: Materials) -> str:
    def size(scale: float, box: tuple[float, ...]) -> str:
        return "x".join(f"{side * scale * materials.layout.shrink:.0f}" for side in box[2:])

    return ", ".join(
        f"{view.label or 'objects'} from {size(view.min_scale, view.box)} "
        + ("up" if np.isinf(view.max_scale) else f"to {size(view.max_scale, view.box)}")
        for view in materials.layout.views
    )


def _advice(trial: Trial, mistakes: Mistakes, materials: Materials) -> Iterator[str]:
    curves = trial.curves
    if suspects := mistakes.suspects:
        names = some(list(dict.fromkeys(mistake.scene.name for mistake in suspects)))
        yield f"look for objects without a box in {names}, where false boxes score like real ones"
    labels = np.concatenate([scene.labels for scene in materials.scenes])
    weak = [
        name or "the object" for name, curve in curves.items()
        if curve.average_precision < _GOOD and np.sum(labels == name) < _PLENTY
    ]  # fmt: skip
    if weak:
        yield f"more images of {some(weak)} would help"
    elif sum(curve.objects for curve in curves.values()) < _FEW_TO_JUDGE:
        yield "these figures are rough, and more images would make them and the threshold surer"
    sizes = [np.sqrt(miss.box[2:].prod()) * materials.layout.shrink for miss in mistakes.misses]
    if (tiny := np.sum(np.less(sizes, _TINY))) >= max(len(sizes) / 2, 3):
        yield (
            f"{tiny} of the {len(sizes)} missed objects are under {_TINY} pixels, "
            "so closer or larger pictures would help"
        )
    smallest = min(np.sqrt(np.prod(v.box[2:])) * v.min_scale for v in materials.layout.views)
    if (under := np.sum(np.less(sizes, smallest * materials.layout.shrink))) >= 3:
        yield f"{under} missed objects are smaller than it looks for, so try a smaller window"
    if not any(scene.complete and len(scene.boxes) for scene in materials.scenes):
        yield "whole images with boxes would teach it more than crops, and set its threshold better"
