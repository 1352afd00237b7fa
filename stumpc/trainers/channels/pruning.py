"""Raises the floors of each class as far as the held-out images allow, to speed up the scan.

An object has many windows, and needs only its best ones. Where objects crowd the image, the rest
would take most of the time.
"""

from dataclasses import replace

from stumpc.model import Model, Sum, View
from stumpc.runtime.workers import Workers
from stumpc.trainers.channels.forest import VOTE_GRID
from stumpc.trainers.channels.validation import Trial

_RISES = 1.0, 2.0, 3.0  # of the last floor
_EARLINESS = 0.3  # most of the rise comes in the first trees
_MOST_LOSS = 0.01  # in average precision


def safe_rises(trial: Trial, workers: Workers) -> tuple[dict[str, float], Trial]:
    """The rise for each class, and the trial of the model with those."""
    rises, best, hopeful = dict[str, float](), trial, trial.crowded
    for rise in _RISES:
        if not hopeful:
            break
        tried = raised(trial.model, rises | dict.fromkeys(hopeful, rise))
        after = Trial.of(tried, trial.scenes, workers)
        losses = {
            n: trial.curves[n].average_precision - after.curves[n].average_precision
            for n in hopeful
        }
        hopeful = [name for name in hopeful if losses[name] <= _MOST_LOSS]
        rises |= dict.fromkeys(hopeful, rise)
        best = after if hopeful else best
    final = raised(trial.model, rises)
    return rises, best if best.model == final else Trial.of(final, trial.scenes, workers)


def raised(model: Model, rises: dict[str, float]) -> Model:
    views = (_raised(view, rises.get(str(view.label), 0)) for view in model.views)
    return replace(model, views=tuple(views))


def _raised(view: View, rise: float) -> View:
    if not isinstance(view.rule, Sum):
        return view
    floors = view.rule.floors
    steps = (rise * ((n + 1) / len(floors)) ** _EARLINESS for n in range(len(floors)))
    floors = tuple(
        f + round(step * VOTE_GRID) / VOTE_GRID for f, step in zip(floors, steps, strict=True)
    )
    return replace(view, rule=replace(view.rule, floors=floors))
