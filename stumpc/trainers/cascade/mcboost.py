"""MCBoost as a layer of a cascade."""

import numpy as np

from stumpc.model import All, NoisyOr, Rule, reference
from stumpc.model.samples import Samples, prepare
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.cascade.stages import LayerContext, threshold_keeping
from stumpc.trainers.multi.clusters import mixture_start, points, shares_of
from stumpc.trainers.multi.team import Team

_HELD_ROUNDS = 4


def next_layer(context: LayerContext, so_far: Rule, positives: Array, negatives: Array) -> NoisyOr:
    """Starts from the clusters of the layers before, so that a view means the same all through."""
    settings, booster = context.settings, context.booster(positives, negatives)
    search, samples = booster.search, prepare(context.window, positives)

    if isinstance(so_far, All):
        clusters = np.argmax(sum(_view_scores(layer, samples) for layer in so_far.rules), axis=0)
    else:
        clusters = mixture_start(points(samples), settings.views, context.rng)
    start = shares_of(clusters, settings.views)
    team = Team(search, booster.prior, start, settings.variant, settings.depth, held=_HELD_ROUNDS)
    while True:
        team.step()
        threshold = threshold_keeping(team.scores[search.positive], settings.min_hit_rate)
        passing = np.mean(team.scores[~search.positive] >= threshold)
        full = len(team.terms) + settings.views > settings.max_learners
        if full or passing <= settings.max_false_alarm:
            return team.rule(threshold)


def _view_scores(layer: Rule, samples: Samples) -> Array:
    assert isinstance(layer, NoisyOr)
    return np.array([reference.run(view, samples).score for view in layer.views])
