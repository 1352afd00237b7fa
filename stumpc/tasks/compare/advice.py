"""Chooses what to ship, and says how to make it."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from stumpc.compiler.costs import quickest
from stumpc.compiler.lowering.target import TARGETS
from stumpc.formats.parsing import brief
from stumpc.optimiser.shorten import EXACT, Request
from stumpc.optimiser.verdict import LABELS_ONLY
from stumpc.tasks.compare.findings import ORIGINAL, Build, plural

_WORTH_IT = 1.1  # times as fast as the simpler choice; less may be the clock's noise
_BOUNDS = "max_loss", "max_extra", "max_changed"


class Sources(NamedTuple):
    """The files that a command names."""

    model: str
    samples: Sequence[str]
    options: Sequence[str] = ()


def choose(originals: list[Build], others: list[Build], request: Request, things: str) -> Build:
    """The quickest build within the bounds. One that changes answers must clearly beat the rest."""
    best = min(originals, key=lambda build: (build.shape == "integer", build.nanoseconds))
    for lossless in (True, False):
        allowed = [
            build
            for build in others
            if _is_lossless(build) == lossless and _is_allowed(build, request, things)
        ]
        fastest = min(allowed, key=lambda build: build.nanoseconds, default=best)
        if best.nanoseconds >= _WORTH_IT * fastest.nanoseconds:
            best = fastest
    return best


def advise(
    best: Build, original: Build, others: list[Build], request: Request, things: str,
    sources: Sources | None,
) -> str:  # fmt: skip
    """A sentence and, on the last line, the command; without `sources`, the Python call."""
    if best.method == ORIGINAL:
        sentence = "Ship the original: nothing within the bound is clearly faster."
        faster = [each for each in others if original.nanoseconds >= _WORTH_IT * each.nanoseconds]
        if nearest := min(faster, key=lambda build: build.changes.changed, default=None):
            sentence += (
                f" ({nearest.method} {_effect(nearest, original, things)}, "
                "which this test cannot show to be within it.)"
            )
    else:
        sentence = f"Ship {best.method}: it {_effect(best, original, things)}."
        if things != "object":
            sentence += f" {LABELS_ONLY}"
    return (
        f"{sentence}\n    {_command(best, request, sources) if sources else _call(best, request)}"
    )


def _is_lossless(build: Build) -> bool:
    return build.method in EXACT


def _is_allowed(build: Build, request: Request, things: str) -> bool:
    """A certificate stands unless the test refutes it. With none, the test must be the proof."""
    if _is_lossless(build):
        return True
    bounds, is_certified = request.bounds, "confidence" in build.model.notes
    if things == "object" and "loss" in bounds:  # what is not found has no count to take a share of
        bounds["extra"] = bounds["loss"]
    for rate in build.changes.rates:
        if rate.kind in bounds:
            if (rate.lower if is_certified else rate.upper) > bounds[rate.kind]:
                return False
        elif rate.errors and rate.kind != "changed" and "changed" not in bounds:
            return False
    return True


def _effect(build: Build, original: Build, things: str) -> str:
    changes, speed = build.changes, f"is {original.nanoseconds / build.nanoseconds:.1f}x as fast"
    if _is_lossless(build):
        return f"{speed}, and changes no decision"
    if things == "object":
        lost = f"lost {changes.lost:,} of {changes.total:,} objects"
        effect = f"{speed}, {lost} and added {changes.extra:,}"
    else:
        effect = f"{speed}, and changed {changes.changed:,} of {changes.total:,} {plural(things)}"
    if harmed := [rate for rate in changes.rates if rate.label is not None and rate.errors]:
        worst = max(harmed, key=lambda rate: rate.errors / rate.total)
        name = brief(repr(worst.label))
        effect += f"; class {name} lost the largest share, {worst.errors:,} of {worst.total:,}"
    return effect


def _must_name_shape(best: Build) -> bool:
    """The default shape may leave out a prefilter that has just measured quicker."""
    default, named = (quickest(best.model, TARGETS[shape]) for shape in ("auto", best.shape))
    return best.shape != "vector" or default != named


def _options(best: Build, request: Request) -> dict[str, object]:
    if best.method == "bounded-loss":
        return {name: bound for name in _BOUNDS if (bound := getattr(request, name))}
    return {} if best.method == "exact" else {"method": best.method}


def _command(best: Build, request: Request, sources: Sources) -> str:
    model, shape = sources.model, ["--shape", best.shape] * _must_name_shape(best)
    if best.method == ORIGINAL:
        return shlex.join(["stumpc", "export", model, "-o", "out", *shape])
    if best.method.startswith("scale-"):
        policy = best.model.policy
        settings = f"--scale-factor {policy.scale_factor} --min-neighbors {policy.min_neighbors}"
        return f"{shlex.join(['stumpc', 'detect', model, *sources.samples])} {settings}"
    options = [
        f"--{name.replace('_', '-')} {value}" for name, value in _options(best, request).items()
    ]
    shorten = ["stumpc", "shorten", model, *sources.samples, *sources.options, "-o", "short.json"]
    export = [f"&& stumpc export short.json -o out {shlex.join(shape)}"] * bool(shape)
    return " ".join([shlex.join(shorten), *options, *export])


def _call(best: Build, request: Request) -> str:
    shape = f', shape="{best.shape}"' * _must_name_shape(best)
    if best.method.startswith("scale-"):
        settings = f"{best.model.policy.scale_factor}, {best.model.policy.min_neighbors}"
        return f"stumpc.compile(model{shape}).detect(image, {settings})"
    options = "".join(f", {name}={value!r}" for name, value in _options(best, request).items())
    model = "model" if best.method == ORIGINAL else f"stumpc.shorten(model, samples{options})"
    if best.shape == "integer":
        return f'stumpc.export({model}, "out"{shape})'
    return f"stumpc.compile({model}{shape})"
