"""Shortens a model's mean path. Scores never change; the method says what else may.

exact, fast-exit                every decision stays, on every input
the same, with max_loss,
max_extra or max_changed        a certified share of the decisions may change
two-stage, two-fast-exits       nothing new is accepted; the loss has no bound
region, extended-region         decisions may change either way, with no bound
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

from stumpc.errors import Error, require
from stumpc.formats.arrays import as_samples
from stumpc.formats.models import as_model
from stumpc.model import (
    All,
    CellWindow,
    Ensemble,
    Identity,
    Model,
    PixelPatch,
    Prefilter,
    Rule,
    Staged,
    Sum,
    SuperTree,
    rules,
)
from stumpc.model.columns import as_columns, from_columns
from stumpc.model.model import TRAINED_ON
from stumpc.model.samples import prepare
from stumpc.model.validate import validate
from stumpc.optimiser import coarse, evidence, inputs, two_stage
from stumpc.optimiser.bounded import prefiltered
from stumpc.optimiser.certificate import NOTES, exact_notes
from stumpc.optimiser.exact import exact_tree
from stumpc.optimiser.photos import ScannedPhotos
from stumpc.optimiser.regions import region_tree
from stumpc.optimiser.seen import TRAINING_DATA, is_training_data
from stumpc.optimiser.stages import staging
from stumpc.optimiser.tail import fast_exit
from stumpc.optimiser.traffic import Array, Traffic, generator
from stumpc.optimiser.usage import with_usage
from stumpc.optimiser.verdict import NOTHING_PAYS, caution, certificate
from stumpc.progress import Report, silent

Method = Literal["exact", "fast-exit", "region", "extended-region", "two-stage", "two-fast-exits"]
METHODS: tuple[Method, ...] = get_args(Method)
MAX_NODES = 100_000
EXACT = METHODS[:2]
_log = logging.getLogger("stumpc")


def shorten(
    model: Any,
    samples: Any = None,
    *,
    method: Method = "exact",
    max_loss: float | None = None,
    max_extra: float | None = None,
    max_changed: float | None = None,
    positives: Any = None,
    groups: Any = None,
    max_nodes: int = 1000,
    random_state: int = 0,
    report: Report = silent,
) -> Model:
    """A model that decides in fewer tests. By default it changes no decision on any input.

    The compiler runs a shortened form only where it is quicker. If that is not so at the
    compiler's defaults, a warning is logged.

    Parameters
    ----------
    samples : unlabelled rows, patches, or whole images (arrays, paths or folders), like those
        that the model will see. Fast exit needs none. A segmenter draws pixels from images.
        Repeats count once. Training data proves no bound, so with that no decision changes.
    method : see the module's table. With a bound, it shortens what stands behind the prefilter.
    max_loss : the share of what the model accepts that it may now reject, with 95% confidence.
        In whole images, it is a share of the detected objects. With many classes, it bounds
        the loss of each.
    max_extra : likewise, the share of rejected rows or patches that it may now accept.
    max_changed : likewise, the share of all table rows whose label may change, to any class.
    positives : rows or patches that `max_loss` is about, instead of the accepted samples.
        Beside whole images, they only help the fit.
    groups : where each sample (or each of `positives`) came from, if some are near copies.
    max_nodes : the most nodes that the model's super trees may have between them.
    random_state : seeds the choice of what is held out for a bound.
    """
    model = as_model(model)
    check_options(method, max_nodes, max_loss, max_extra, max_changed)
    request = Request(
        method, max_loss or None, max_extra or None, positives, groups, max_nodes, random_state,
        max_changed or None,
    )  # fmt: skip
    if not request.bounded and (positives is not None or groups is not None):
        raise Error("positives and groups are used only with max_loss, max_extra or max_changed")
    can_tell = model.leaf_counts or TRAINED_ON in model.notes
    if request.bounded and can_tell and not isinstance(model.input, CellWindow):
        samples = inputs.gather(model.input, samples)
        if is_training_data(model, samples):
            _log.warning("Shortening exactly: %s.", TRAINING_DATA)
            exact = Request(method, max_nodes=max_nodes, random_state=random_state)
            short = shortened(without_shortening(model), samples, exact, report)
            return replace(short, notes=short.notes | exact_notes(request.bounds))
    short = shortened(model, samples, request, report)
    if warning := caution(short):
        _log.warning(warning)
    return short


@dataclass(frozen=True)
class Request:
    """The options of `shorten`, once checked."""

    method: Method = "exact"
    max_loss: float | None = None
    max_extra: float | None = None
    positives: Any = None
    groups: Any = None
    max_nodes: int = 1000
    random_state: int = 0
    max_changed: float | None = None

    @property
    def bounds(self) -> dict[str, float]:
        """Those that are given, by their kind."""
        every = {"loss": self.max_loss, "extra": self.max_extra, "changed": self.max_changed}
        return {kind: bound for kind, bound in every.items() if bound}

    @property
    def bounded(self) -> bool:
        return bool(self.bounds)


def shortened(model: Model, samples: Any, request: Request, report: Report = silent) -> Model:
    """As `shorten`, with no warning."""
    if request.bounded or request.method not in EXACT:  # so that losses do not pile up
        model = without_shortening(model)
    if isinstance(model.head, Identity):
        raise Error("a regressor has no decision to shorten: its value needs every tree")
    if staged := _in_stages(model, samples, request, report):
        return validate(staged)
    if isinstance(model.input, CellWindow):
        return model
    if request.max_loss and coarse.suits(model):
        samples = inputs.gather(model.input, samples)
        if isinstance(samples, list) and not request.max_extra and request.groups is None:
            scanned = ScannedPhotos(model, samples, report)
            short = coarse.coarse_to_fine(model, scanned, request.max_loss, report)
            if short is not model:
                return validate(short)
    if isinstance(window := model.input, PixelPatch):
        table, features = as_columns(model)
        rng = np.random.default_rng(request.random_state)
        rows = scenes = None
        if samples is not None:
            rows, scenes = inputs.feature_rows(window, features, samples, rng)
        if request.positives is not None:
            wanted, drawn_from = inputs.feature_rows(window, features, request.positives, rng)
            groups = request.groups if drawn_from is None else drawn_from
            request, scenes = replace(request, positives=wanted, groups=groups), None
        require(scenes is None or request.groups is None, evidence.GROUPS_OF_PHOTOS)
        short = _by_tests(table, rows, request, report, of_pixels=True, scenes=scenes)
        return validate(from_columns(short, window, features))
    return validate(_by_tests(model, samples, request, report))


def _in_stages(model: Model, samples: Any, request: Request, report: Report) -> Model | None:
    """None where super trees and prefilters should be tried instead. Stumps do best in those."""
    rule, rng = model.rule, generator(request.random_state)
    if isinstance(rule, Staged):
        return model
    is_only_way = isinstance(rule, Ensemble) or bool(request.max_changed)
    if not staging.is_one_sum(model):
        require(
            not is_only_way,
            "max_changed is for a booster or a forest on table rows; use max_loss and max_extra",
        )
        return None
    if is_only_way:
        require(
            request.method in EXACT, f"the {request.method} method takes only two-class boosters"
        )
        require(request.positives is None, "stages take their positives from the samples")
    elif (
        (request.method != "exact" and not request.bounded)
        or request.positives is not None
        or all(len(term.nodes) < 2 for term in rules.graphs(rule))
    ):
        return None
    rows = np.asarray(inputs.gather(model.input, samples))
    if request.bounded:
        staged = staging.bounded_stages(model, rows, request.groups, request.bounds, rng, report)
    else:
        staged = staging.exact_stages(model, rows, rng)
    return staged if is_only_way or staged is not model else None


def _by_tests(
    model: Model,
    samples: Any,
    request: Request,
    report: Report,
    of_pixels: bool = False,
    scenes: Array | None = None,
) -> Model:
    """Super trees for the sums and, with a bound, a prefilter before them.

    With `of_pixels`, the samples are a segmenter's features, which may be drawn from `scenes`.
    """
    rng, method = generator(request.random_state), request.method
    if request.bounded and scenes is not None:
        found = evidence.from_pixels(
            model, samples, scenes, request.max_loss, request.max_extra, rng
        )
        data, weight = found.data, found.weight
    elif request.bounded:
        found = evidence.collect(
            model, samples, request.positives, request.groups, request.max_loss, request.max_extra,
            rng, report,
        )  # fmt: skip
        data, weight = found.data, found.weight
    elif method == "fast-exit" and samples is None:
        data, weight = as_samples(model.input, []), np.ones(0)
    else:
        data, weight = inputs.weighted(model, samples, report)
    traffic = Traffic.of(prepare(model.input, data), weight)
    model = replace(model, rule=_each_sum(model.rule, traffic, method, request.max_nodes, report))
    if request.bounded:
        model = prefiltered(model, found, traffic, rng, report, of_pixels)
    model = replace(model, rule=with_usage(model.rule, traffic))
    is_exact = method in EXACT and not certificate(model)
    if request.bounded and is_exact and caution(model) != NOTHING_PAYS:
        return replace(model, notes=model.notes | exact_notes(request.bounds))
    return model


def without_shortening(model: Model) -> Model:
    notes = {key: note for key, note in model.notes.items() if key not in NOTES}
    policy = replace(model.policy, coarse=None)
    return replace(model, rule=rules.unshortened(model.rule), notes=notes, policy=policy)


def check_options(
    method: str = "exact", max_nodes: int = 0,
    max_loss: float | None = None, max_extra: float | None = None, max_changed: float | None = None,
) -> None:  # fmt: skip
    if method not in METHODS:
        raise Error(f"the method must be one of {', '.join(METHODS)}, not {method!r}")
    if not (isinstance(max_nodes, Integral) and 0 <= max_nodes <= MAX_NODES):
        raise Error(f"max_nodes must be a whole number from 0 to {MAX_NODES:,}, not {max_nodes!r}")
    bounds = {"max_loss": max_loss, "max_extra": max_extra, "max_changed": max_changed}
    for name, bound in bounds.items():
        if bound is not None and not (
            isinstance(bound, Real) and (bound == 0 or 1e-9 <= bound < 1)
        ):
            raise Error(f"{name} is a share from 0 to below 1, such as 0.01 for 1%, not {bound!r}")
        if bound and method not in EXACT:
            raise Error(f"the {method} method changes decisions freely, so it cannot take {name}")


def _each_sum(rule: Rule, traffic: Traffic, method: Method, max_nodes: int, report: Report) -> Rule:
    """Shorten every sum that only has to decide. They share the nodes by the work they do."""
    sums = list(_sums(rule, traffic))
    work = np.array([len(own.terms) * reaching.weight.sum() for own, reaching in sums])
    shares = np.ceil(max_nodes * np.cumsum(work) / max(work.sum(), 1e-300) - 1e-6)
    shortened = (
        _one_sum(own, reaching, method, int(nodes), _as_part(report, index, len(sums)))
        for index, ((own, reaching), nodes) in enumerate(
            zip(sums, np.diff(shares, prepend=0), strict=True)
        )
    )
    return _rebuilt(rule, shortened)


def _one_sum(rule: Sum, traffic: Traffic, method: Method, max_nodes: int, report: Report) -> Rule:
    if method == "exact":
        return exact_tree(rule, traffic, max_nodes, report)
    if method == "fast-exit" or not max_nodes or not traffic.outcome(rule).accepted.any():
        return fast_exit(rule)
    if method in ("region", "extended-region"):
        tree = region_tree(rule, traffic, max_nodes, method == "extended-region", report)
        return Prefilter(rule, tree, ceilings=(0.0,))
    stage = two_stage.first_stage(rule, traffic)
    if method == "two-stage":
        return Prefilter(fast_exit(rule), region_tree(stage, traffic, max_nodes, True, report))
    return Prefilter(fast_exit(rule), two_stage.rejecting_early(stage))


def _sums(rule: Rule, traffic: Traffic) -> Iterator[tuple[Sum, Traffic]]:
    """Any other rule stays as it is: the order or the scores of its sums are part of it."""
    match rule:
        case Sum(floors=()):
            yield rule, traffic
        case SuperTree():
            yield rule.original, traffic
        case Prefilter():
            yield from _sums(rule.original, traffic.where(traffic.outcome(rule.sum).accepted))
        case All() | rules.Any():
            for part in rule.rules:
                yield from _sums(part, traffic)
                traffic = traffic.where(traffic.outcome(part).accepted == isinstance(rule, All))


def _rebuilt(rule: Rule, shortened: Iterator[Rule]) -> Rule:
    """The rule with its sums replaced, in the order of `_sums`."""
    match rule:
        case Sum(floors=()) | SuperTree():
            return next(shortened)
        case Prefilter():
            return replace(rule, original=_rebuilt(rule.original, shortened))
        case All() | rules.Any():
            return replace(rule, rules=tuple(_rebuilt(part, shortened) for part in rule.rules))
        case _:
            return rule


def _as_part(report: Report, index: int, count: int) -> Report:
    return lambda doing, done, total: report(doing, index + done / total, count)
