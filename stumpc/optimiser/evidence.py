"""Parts the samples into those that a prefilter is fitted to, and those that it is tried on."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.model import Model, reference
from stumpc.optimiser import certificate, lookalikes
from stumpc.optimiser.certificate import NEW_INPUTS, Trial
from stumpc.optimiser.inputs import gather, room, thinned
from stumpc.optimiser.photos import ScannedPhotos, counted_by_group
from stumpc.optimiser.repeats import groups_of, one_of_each, shuffled_ranks
from stumpc.optimiser.traffic import Array, generator
from stumpc.progress import Report

POSITIVES, NEGATIVES = "independent accepted samples", "independent rejected samples"
OBJECTS = "detected objects"
GROUPS_OF_PHOTOS = "groups are for rows and patches; an image and its copies are a group already"
# An object with no hit to spare is lost to almost any prefilter, so a trial should allow for a few.
_FAINT_OBJECTS = 4
_FEWEST_SCENES = 20  # photos or clips, to tell how a segmenter's errors vary between them
_SCENE_DOUBT = 2.0  # a trial's margin over its rate, times the root of the number of scenes
_OWN_PIXELS = f"the sample images alone: new ones need a trial on {_FEWEST_SCENES} different scenes"
_MOST_REPEATS = 20_000  # that a trial looks at, unless it is large


class Evidence(NamedTuple):
    """`data` and `weight` are the traffic; `positives` are like those that must not be lost.

    `noise` says how much harder than those the unseen positives may be; see `exits.runs`.
    """

    data: Array
    weight: Array
    positives: Array
    noise: float
    loss: Trial | None
    extra: Trial | None = None
    holds_for: str = NEW_INPUTS
    provable: float = 1.0  # about this share of the usual rate of errors can pass the trials


def collect(
    model: Model, samples: Any, positives: Any, groups: Any,
    max_loss: float | None, max_extra: float | None, rng: np.random.Generator, report: Report,
) -> Evidence:  # fmt: skip
    found = gather(model.input, samples)
    positives = None if positives is None else as_samples(model.input, positives)
    if isinstance(found, np.ndarray):
        apart = None if positives is None else (positives, groups_of(positives, groups))
        own = groups_of(found, None if apart else groups)
        return _from_groups(model, found, own, apart, max_loss, max_extra, rng)
    if max_extra or not max_loss:
        raise Error("max_extra needs rows or patches: any share of a photo's windows is a flood")
    if groups is not None:
        raise Error(GROUPS_OF_PHOTOS)
    return _from_photos(
        model, ScannedPhotos(model, found, report), positives, max_loss, rng, report
    )


def from_pixels(
    model: Model,
    rows: Array,
    scenes: Array,
    max_loss: float | None,
    max_extra: float | None,
    rng: np.random.Generator,
) -> Evidence:
    """`rows` are a segmenter's features at random pixels, and `scenes` the groups of their photos.

    The pixels of a scene err together, so half of the scenes are held out whole.
    """
    accepted = reference.evaluate(model, rows).accepted
    asked = ("max_loss", max_loss, accepted), ("max_extra", max_extra, ~accepted)
    fewest = min(len(np.unique(scenes[about])) for _, bound, about in asked if bound)
    if fewest < _FEWEST_SCENES:
        found = _from_groups(model, rows, np.arange(len(rows)), None, max_loss, max_extra, rng)
        return found._replace(holds_for=_OWN_PIXELS)
    is_held = rng.permutation(scenes.max() + 1)[scenes] % 2 == 0

    def trial(option: str, bound: float | None, about: Array) -> Trial | None:
        if bound is None:
            return None
        own = scenes[about & is_held]
        units = np.bincount(own)
        things = f"held-out pixels, of {np.count_nonzero(units):,} scenes"
        certificate.trial_size(option, bound, len(own), things)  # which refuses too few

        def errors(changed: Array) -> int:
            return certificate.clustered_errors(np.bincount(own, changed), units)

        return Trial(bound, rows[about & is_held], len(own), things, errors)

    loss, extra = (trial(*each) for each in asked)
    found = Evidence(*thinned(model, rows[~is_held]), rows[accepted & ~is_held], 0.0, loss, extra)
    return found._replace(provable=1 / (1 + _SCENE_DOUBT / math.sqrt(fewest)))


def _from_groups(
    model: Model,
    data: Array,
    groups: Array,
    apart: tuple[Array, Array] | None,
    max_loss: float | None,
    max_extra: float | None,
    rng: np.random.Generator,
) -> Evidence:
    """A group is held out whole. Positives that are given `apart` come with their own groups."""
    ranks, accepted = shuffled_ranks(groups, rng), reference.evaluate(model, data).accepted
    if apart:
        positives, positive_ranks = apart[0], shuffled_ranks(apart[1], rng)
        kept = reference.evaluate(model, positives).accepted
        # Drawn before the model has its say, so that a group counts by how much of it is accepted.
        speakers = np.flatnonzero(np.isin(np.flatnonzero(kept), one_of_each(positive_ranks, rng)))
        positives, positive_ranks = positives[kept], positive_ranks[kept]
    else:
        positives, positive_ranks = data[accepted], ranks[accepted]
        speakers = one_of_each(positive_ranks, rng)
    loss, positive_cut = hold_out(
        "max_loss", max_loss, POSITIVES, positives, positive_ranks, speakers
    )
    speakers = one_of_each(ranks[~accepted], rng)
    extra, cut = hold_out(
        "max_extra", max_extra, NEGATIVES, data[~accepted], ranks[~accepted], speakers
    )
    if not apart:
        cut = positive_cut = max(cut, positive_cut)
    traffic = thinned(model, data[ranks > cut])
    return Evidence(*traffic, positives[positive_ranks > positive_cut], 0.08, loss, extra)


def _from_photos(
    model: Model, scanned: ScannedPhotos, positives: Array | None, max_loss: float,
    rng: np.random.Generator, report: Report,
) -> Evidence:  # fmt: skip
    """Groups of photos are held out whole. Extra `positives` help the fit, but prove nothing."""
    counts = counted_by_group(scanned.finds)
    available = int(counts.sum())
    size = certificate.trial_size("max_loss", max_loss, available, OBJECTS, _FAINT_OBJECTS)
    is_held, units = np.zeros(len(counts), bool), 0
    for group in rng.permutation(len(counts)):
        if units < size and 0 < counts[group] < available - units:
            is_held[group] = True
            units += int(counts[group])
    held = [find for find in scanned.finds if is_held[find.group] and len(find.counted)]
    fitted = [find for find in scanned.finds if not is_held[find.group]]
    if units < (size := certificate.fewest_units(max_loss)):
        raise Error(
            f"max_loss={max_loss:g} needs {size:,} {OBJECTS} in photos that can be held out, but "
            f"most are in one photo or clip; add {size - units:,} more in other photos, "
            "or raise max_loss"
        )
    trial = Trial(
        max_loss, scanned.hit_windows(held)[0], units, OBJECTS, partial(scanned.objects_lost, held)
    )
    space = room(model.input)
    rejected, weight = scanned.rejected_windows(space // 2)
    hits, hit_weight = scanned.hit_windows(fitted, space // 20)
    found = [
        hits,
        lookalikes.from_photos(model, fitted, space // 6, rng, report),
    ]
    if positives is not None:
        positives = positives[rng.permutation(len(positives))[: space // 20]]
        found.append(positives[reference.evaluate(model, positives).accepted])
    all_objects, fitted_objects = (
        sum(len(find.objects) for find in finds) for finds in (scanned.finds, fitted)
    )
    weight = np.r_[weight, hit_weight * all_objects / fitted_objects]
    return Evidence(np.concatenate([rejected, hits]), weight, np.concatenate(found), 0.0, trial)


def hold_out(
    option: str, bound: float | None, things: str, data: Array, ranks: Array, speakers: Array
) -> tuple[Trial | None, float]:
    """The trial of the lowest-ranked speakers, one for each group, and the highest rank in it.

    A sample may also repeat because it is common, and then its loss weighs more. So a trial counts
    the worst of three rates: the speakers', that of all in their groups, and that of all the data.
    """
    if bound is None:
        return None, -1.0
    size = certificate.trial_size(option, bound, len(speakers), things)
    held = speakers[np.argsort(ranks[speakers])[:size]]
    cut, parts = ranks[held[-1]], [held]
    if len(speakers) < len(data):
        order, most = generator().permutation(len(data)), max(_MOST_REPEATS, 2 * size)
        parts += order[ranks[order] <= cut][:most], order[:most]
    ends = np.cumsum(list(map(len, parts)))

    def errors(changed: Array) -> int:
        return round(size * max(float(part.mean()) for part in np.split(changed, ends[:-1])))

    return Trial(bound, data[np.concatenate(parts)], size, things, errors), cut
