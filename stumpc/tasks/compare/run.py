"""Makes each way to ship a model, measures them on unseen samples, and recommends one."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, Literal

from stumpc.errors import Error
from stumpc.formats.files import PathLike, write_atomically
from stumpc.formats.models import as_model
from stumpc.formats.outputs import claim, kinds
from stumpc.model import CellWindow, Model
from stumpc.optimiser.inputs import gather
from stumpc.optimiser.seen import TRAINING_DATA, is_training_data
from stumpc.optimiser.shorten import Request, check_options, without_shortening
from stumpc.progress import Report, silent
from stumpc.tasks.compare import advice, candidates
from stumpc.tasks.compare.candidates import COARSER_SCAN, METHODS, PROMISING
from stumpc.tasks.compare.findings import ORIGINAL, Build, Findings, Result
from stumpc.tasks.compare.measuring import Order, measured
from stumpc.tasks.compare.programs import code_of
from stumpc.tasks.compare.samples import halves, held_apart, paths
from stumpc.tasks.compare.trials import Trial, trial_for

SHAPES = "vector", "portable", "branches", "small", "integer"


class Comparison(Findings):
    def write_html(self, path: PathLike) -> None:
        """One page that needs no other file: the advice, the table, the plots and the trees."""
        from stumpc.tasks.compare.page import page  # Matplotlib is slow to import

        claim((path, kinds.PAGE))
        write_atomically(path, page(self))


def compare(
    model: Any,
    samples: Any,
    labels: Any = None,
    *,
    test: Any = None,
    test_groups: Any = None,
    methods: Sequence[str] | None = None,
    shapes: Sequence[str] | None = None,
    max_loss: float | Literal["auto"] | None = "auto",
    max_extra: float | None = None,
    max_changed: float | None = None,
    positives: Any = None,
    groups: Any = None,
    sources: advice.Sources | None = None,
    report: Report = silent,
) -> Comparison:
    """Time, changed answers, size and path of each way to ship a model, and which to ship.

    The result's `best` has the recommended `model` and `shape`, and `advice` says how to make it.

    Parameters
    ----------
    samples : shortening sees half of them, and the other half is the test; with `test`, it sees
        them all. `labels` go with whichever the test comes from. The model must not have been
        trained on either.
    test_groups : the groups of `test`.
    methods : by default, those that suit the model.
    shapes : each method is built in each, and the best of them all is recommended. By default the
        advice is for the vector shape, and the small ones are shown beside it.
    max_loss, max_extra, max_changed, positives, groups : as for `shorten`. Nothing beyond the
        bounds is recommended. `max_loss` is 0.01 unless it or `max_changed` is given.
    sources : the files of the model and the samples, for advice that is a command.
    """
    model = without_shortening(as_model(model))
    if not model.head.labels:
        raise Error("a regressor makes no decision, so there is nothing to shorten or compare")
    if max_loss == "auto":
        max_loss = None if max_changed else 0.01
    check_options(max_loss=max_loss, max_extra=max_extra, max_changed=max_changed)
    methods = _chosen("method", methods, (*METHODS, COARSER_SCAN))
    shapes = _chosen("shape", shapes, SHAPES)
    seen = gather(model.input, samples)
    is_seen = is_training_data(model, seen)
    if test is None:
        is_trained_on = is_seen
        seen, kept, test = halves(seen, labels, groups if positives is None else None)
        groups = kept if positives is None else groups
    else:
        unseen = gather(model.input, test)
        is_trained_on = is_training_data(model, unseen)
        test = held_apart(seen, unseen, labels, groups if positives is None else None, test_groups)
    test = test._replace(is_new=test.is_new & (not is_trained_on))
    report("Reading the test", 0, 1)
    trial = trial_for(model, test)
    request = Request(
        max_loss=max_loss, max_extra=max_extra, max_changed=max_changed, positives=positives,
        groups=groups,
    )  # fmt: skip
    models, skipped = _candidates(model, seen, methods, request, trial, report, is_seen)
    builds, refused = measured(_orders({ORIGINAL: model} | models, shapes, trial), trial, report)
    results = _results(builds, shapes, trial)
    eligible = [build for build in builds if build.shape in (shapes or SHAPES[:1])]
    if not eligible:
        raise Error(next(iter(refused.values())))
    originals = [build for build in eligible if build.method == ORIGINAL]
    others = [build for build in eligible if build.method != ORIGINAL]
    best = advice.choose(originals, others, request, trial.things)
    baseline = advice.choose(originals, [], request, trial.things)
    is_unseen = bool(test.is_new.all())
    return Comparison(
        model.name, trial.unit, trial.things, trial.size, is_unseen, results[ORIGINAL],
        {method: results[method] for method in models}, skipped | refused, best,
        advice.advise(best, baseline, others, request, trial.things, sources),
        cache(partial(candidates.by_learners, model, seen, trial.samples, list(models))),
    )  # fmt: skip


def _chosen(what: str, given: Sequence[str] | None, choices: Sequence[str]) -> list[str]:
    if given is None:
        return []
    names = [given] if isinstance(given, str) else list(dict.fromkeys(given))
    if not names or not set(names) <= set(choices):
        raise Error(f"each {what} must be one of {', '.join(choices)}; got {names}")
    return names


def _candidates(
    model: Model,
    seen: Any,
    asked: list[str],
    request: Request,
    trial: Trial,
    report: Report,
    is_seen: bool,
) -> tuple[dict[str, Model], dict[str, str]]:
    """The models by their names, and why any method gave none."""
    models: dict[str, Model] = {}
    skipped, scans = {}, trial.things == "object"
    for method in asked or candidates.usual_methods(model, scans):
        try:
            if method == COARSER_SCAN and not scans:
                raise Error("it is for a detector, on whole images")
            if method == "bounded-loss" and is_seen:
                raise Error(TRAINING_DATA)
            made = candidates.made(model, seen, method, request, report)
            if not asked and method != ORIGINAL and made.get(method) == model:
                raise Error("it leaves this model as it is")
            models |= made
        except Error as error:
            skipped[method] = str(error)
    if not models:
        raise Error(skipped[asked[0]])
    return models, skipped


def _orders(models: dict[str, Model], shapes: list[str], trial: Trial) -> list[Order]:
    """By default, a method gets a further shape only if it keeps a bound and its code differs."""
    original = models[ORIGINAL]
    if shapes:  # changes are counted from the original in exact arithmetic
        exact = [(ORIGINAL, "vector", original)] * (shapes[0] == "integer")
        asked = [(method, shape, model) for method, model in models.items() for shape in shapes]
        return exact + asked
    further = ["portable"] * (trial.unit == "row") + ["small", "integer"]
    if isinstance(original.input, CellWindow):  # its small shape scans in whole numbers already
        further.remove("integer")
    return [
        (method, shape, model)
        for method, model in models.items()
        for shape in ["vector", *further * (method in PROMISING)]
        if shape == "vector" or method == ORIGINAL or code_of(model, shape, original) != original
    ]


def _results(builds: list[Build], shapes: list[str], trial: Trial) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for build in builds:
        if build.method not in results:
            alike = (each.paths for each in results.values() if each.model.rule is build.model.rule)
            counted = next(alike, None)
            counted = paths(build.model, trial.samples) if counted is None else counted
            results[build.method] = Result(build.model, counted, {})
        if not shapes or build.shape in shapes:
            results[build.method].builds[build.shape] = build
    return results
