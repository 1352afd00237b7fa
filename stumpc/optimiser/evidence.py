"""Parts the samples into those that a prefilter is fitted to, and those that it is tried on."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.model import Model, reference
from stumpc.optimiser import certificate, lookalikes
from stumpc.optimiser.certificate import Trial
from stumpc.optimiser.inputs import gather, room, thinned
from stumpc.optimiser.photos import ScannedPhotos
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report

POSITIVES, NEGATIVES = "independent accepted samples", "independent rejected samples"
OBJECTS = "detected objects"
# An object with no hit to spare is lost to almost any prefilter, so a trial should allow for a few.
_FAINT_OBJECTS = 4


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


def collect(
    model: Model, samples: Any, positives: Any, groups: Any,
    max_loss: float | None, max_extra: float | None, rng: np.random.Generator, report: Report,
) -> Evidence:  # fmt: skip
    found = gather(model.input, samples)
    positives = None if positives is None else as_samples(model.input, positives)
    if isinstance(found, np.ndarray):
        return _from_arrays(model, found, positives, groups, max_loss, max_extra, rng)
    if max_extra or not max_loss:
        raise Error("max_extra needs rows or patches: any share of a photo's windows is a flood")
    if groups is not None:
        raise Error("groups are for rows and patches; each whole image is a group already")
    return _from_photos(
        model, ScannedPhotos(model, found, report), positives, max_loss, rng, report
    )


def _from_arrays(
    model: Model, data: Array, positives: Array | None, groups: Any,
    max_loss: float | None, max_extra: float | None, rng: np.random.Generator,
) -> Evidence:  # fmt: skip
    """A group is held out whole, and one sample of each class speaks for it."""
    ranks = shuffled_ranks(groups, len(data if positives is None else positives), rng)
    accepted = reference.evaluate(model, data).accepted
    apart = positives is not None
    if positives is not None:
        kept = reference.evaluate(model, positives).accepted
        # Drawn before the model has its say, so that a group counts by how much of it is accepted.
        speakers = np.flatnonzero(np.isin(np.flatnonzero(kept), one_of_each(ranks, rng)))
        positives, positive_ranks, ranks = positives[kept], ranks[kept], rng.random(len(data))
    else:
        positives, positive_ranks = data[accepted], ranks[accepted]
        speakers = one_of_each(positive_ranks, rng)
    loss, positive_cut = hold_out(
        "max_loss", max_loss, POSITIVES, positives, positive_ranks, speakers
    )
    speakers = np.flatnonzero(~accepted)[one_of_each(ranks[~accepted], rng)]
    extra, cut = hold_out("max_extra", max_extra, NEGATIVES, data, ranks, speakers)
    if not apart:
        cut = positive_cut = max(cut, positive_cut)
    traffic = thinned(model, data[ranks > cut])
    return Evidence(*traffic, positives[positive_ranks > positive_cut], 0.08, loss, extra)


def _from_photos(
    model: Model, scanned: ScannedPhotos, positives: Array | None, max_loss: float,
    rng: np.random.Generator, report: Report,
) -> Evidence:  # fmt: skip
    """Photos are held out whole. Extra `positives` help the fit, but prove nothing about photos."""
    available = sum(len(find.objects) for find in scanned.finds)
    size = certificate.trial_size("max_loss", max_loss, available, OBJECTS, _FAINT_OBJECTS)
    held, fitted, units = [], [], 0
    for index in rng.permutation(len(scanned.finds)):
        find = scanned.finds[index]
        if units < size and 0 < len(find.objects) < available - units:
            held.append(find)
            units += len(find.objects)
        else:
            fitted.append(find)
    if units < (size := certificate.fewest_units(max_loss)):
        raise Error(
            f"max_loss={max_loss:g} needs {size:,} {OBJECTS} in photos that can be held out, but "
            f"most are in one photo; add {size - units:,} more in other photos, or raise max_loss"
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
    weight = np.r_[weight, hit_weight * available / (available - units)]
    return Evidence(np.concatenate([rejected, hits]), weight, np.concatenate(found), 0.0, trial)


def shuffled_ranks(groups: Any, count: int, rng: np.random.Generator) -> Array:
    """A random number below 1 for each sample, which the samples of a group share."""
    if groups is None:
        return rng.random(count)
    if np.shape(groups) != (count,):
        raise Error(
            f"groups must have shape ({count},), one for each sample, not {np.shape(groups)}"
        )
    names, group = np.unique(np.asarray(groups).astype(str), return_inverse=True)
    return np.asarray(rng.random(len(names))[group])


def one_of_each(ranks: Array, rng: np.random.Generator) -> Array:
    """The place of a random sample of each group."""
    order = rng.permutation(len(ranks))
    return order[np.unique(ranks[order], return_index=True)[1]]


def hold_out(
    option: str, bound: float | None, things: str, data: Array, ranks: Array, speakers: Array
) -> tuple[Trial | None, float]:
    """The trial of the lowest-ranked speakers, and the highest rank in it."""
    if bound is None:
        return None, -1.0
    size = certificate.trial_size(option, bound, len(speakers), things)
    held = speakers[np.argsort(ranks[speakers])[:size]]
    return Trial(bound, data[held], size, things), ranks[held[-1]]
