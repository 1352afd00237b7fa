"""Coarse to fine: a sparse look at a photo says where a cascade need run in full.

Nothing is learnt, so every distinct object serves in the trial. Asking for more votes only ever
takes windows away, which makes the candidates a fixed sequence from safe to bold.
"""

from dataclasses import replace

import numpy as np

from stumpc.compiler.lowering.vector.schedule import stages_filtered
from stumpc.compiler.pipeline import interpret
from stumpc.formats.images import grey
from stumpc.model import All, Model, Sum, Window
from stumpc.model.detector import CoarsePass
from stumpc.optimiser import certificate
from stumpc.optimiser.certificate import Trial
from stumpc.optimiser.evidence import OBJECTS
from stumpc.optimiser.photos import ScannedPhotos, errors_of
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report

_SEED_SHARE = 8e-4  # of the full scan's windows; more seeds cost more than they tell
_FOLLOWED = 6  # stages after those that make a seed
_FEWEST_STAGES = 4
_MOST_SCALE_FACTOR = 1.2  # a scan with larger steps is nearly as sparse as the coarse pass
_VOTES = 1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 21, 24, 28, 32, 40, 48
_PHOTOS_TO_COUNT = 12


def suits(model: Model) -> bool:
    """Is it a cascade of stages, whose scan is dense?"""
    rule, policy = model.rule, model.policy
    return (
        isinstance(model.input, Window)
        and isinstance(rule, All)
        and all(isinstance(stage, Sum) and stage.terms and not stage.floors for stage in rule.rules)
        and stages_filtered(rule) >= _FEWEST_STAGES
        and not policy.sparse
        and policy.scale_factor <= _MOST_SCALE_FACTOR
    )


def coarse_to_fine(model: Model, scanned: ScannedPhotos, max_loss: float, report: Report) -> Model:
    """The model with the boldest coarse pass that keeps the bound, or as it is if none does."""
    objects = sum(len(find.counted) for find in scanned.finds)
    certificate.trial_size("max_loss", max_loss, objects, OBJECTS)  # which refuses too few
    trial = Trial(max_loss, np.empty(0), objects, OBJECTS)
    first = _first_pass(model, scanned)
    passes = [replace(first, votes=votes) for votes in _VOTES]
    lost = _objects_lost(model, scanned, passes, trial.allowed, report)
    if not (passed := int(np.cumprod(lost <= trial.allowed).sum())):
        return model
    notes = model.notes | certificate.notes({"loss": trial})
    return replace(model, policy=replace(model.policy, coarse=passes[passed - 1]), notes=notes)


def _first_pass(model: Model, scanned: ScannedPhotos) -> CoarsePass:
    """The fewest stages that leave few seeds. The count pays no heed to objects."""
    assert isinstance(model.rule, All)
    most, detector = stages_filtered(model.rule), interpret(model)
    finds = scanned.finds[:: -(-len(scanned.finds) // _PHOTOS_TO_COUNT)]
    scans = [detector.scan(grey(find.photo)) for find in finds]
    wanted, chosen = _SEED_SHARE * sum(find.windows for find in finds), most - 2
    for stages in range(most - 2, 1, -1):
        if sum(len(scan.seeds(CoarsePass(stages, stages, 1))) for scan in scans) > wanted:
            break
        chosen = stages
    return CoarsePass(chosen, min(chosen + _FOLLOWED, most), 1)


def _objects_lost(
    model: Model, scanned: ScannedPhotos, passes: list[CoarsePass], allowed: int, report: Report
) -> Array:
    """The errors of each pass. Those after one that has lost too many are not tried further."""
    detector, lost = interpret(model), np.zeros((len(passes), len(scanned.finds)), int)
    for index, find in enumerate(scanned.finds):
        report("Certifying the bound", index, len(scanned.finds))
        if len(find.counted):
            scan = detector.scan(find.photo)
            seeds = scan.seeds(passes[0])
            for place in np.flatnonzero(np.cumprod(lost.sum(1) <= allowed)):
                lost[place, index] = scanned.missing(find, scan.hits_near(seeds, passes[place]))
    return np.array([errors_of(scanned.finds, own) for own in lost])
