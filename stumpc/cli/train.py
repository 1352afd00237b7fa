"""stumpc train"""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stumpc.cli.display import messages, print_lines, progress_bar
from stumpc.cli.options import size
from stumpc.trainers.parameters import warn_of_idle
from stumpc.trainers.settings import (
    CHANNEL_DEFAULTS,
    Features,
    Settings,
    Sharing,
    Strategy,
    Variant,
)

if TYPE_CHECKING:
    from stumpc.trainers.checkpoint import Layer


_USUAL = Settings()


def _panel(title: str) -> Any:
    """Gives a maker of options. One that names its setting shows both of its defaults."""

    def option(help: str, setting: str = "") -> Any:
        both = setting and f"{CHANNEL_DEFAULTS[setting]:g}; Haar: {getattr(_USUAL, setting):g}"
        return typer.Option(help=help, rich_help_panel=title, show_default=both or True)

    return option


_data, _layers, _soft, _learners, _psl, _copies = map(
    _panel, ("Data", "Layers", "Soft Haar cascades", "Weak learners", "PSL and BDC", "Augmentation")
)
_SHOWN = ("reached", "looks for", "advice", "mistakes")


def train(
    context: typer.Context,
    positives: Annotated[
        list[Path],
        typer.Option(
            "--positives",
            "--data",
            rich_help_panel="Data",
            help="A labelled folder, annotations, crops (folder, .npz, .vec), or one picture.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model: .json, or .xml for OpenCV.")
    ],
    backgrounds: Annotated[
        list[Path] | None, _data("Images without the object: folder, .npz or bg.txt.")
    ] = None,
    window: Annotated[
        str | None, _data("WIDTHxHEIGHT of the smallest object. By default from the data.")
    ] = None,
    label: Annotated[str | None, _data("One class to learn. By default all.")] = None,
    images: Annotated[Path | None, _data("The folder of the annotated images.")] = None,
    split: Annotated[str | None, _data("By default train, if there are splits.")] = None,
    fully_labelled: Annotated[
        bool, _data("Annotated images show no other objects, so they give negatives.")
    ] = _USUAL.fully_labelled,
    colour: Annotated[
        bool | None,
        typer.Option("--colour/--grey", help="By default colour, if it does better than grey."),
    ] = None,
    held_out: Annotated[float, _data("The share of the images that judge it.")] = _USUAL.held_out,
    time_budget: Annotated[
        float | None, typer.Option(help="Finish within about this many seconds.")
    ] = None,
    extend: Annotated[Path | None, typer.Option(help="Teach this cascade the positives.")] = None,
    false_growth: Annotated[
        float, typer.Option(help="With --extend: the most that false windows may multiply by.")
    ] = 2.0,
    restart: Annotated[
        bool, typer.Option("--restart/--resume", help="What to do with an unfinished run.")
    ] = False,
    threads: Annotated[int | None, typer.Option(help="By default every usable core.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Mine on this Dask scheduler.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = _USUAL.seed,
    strategy: Annotated[Strategy, _layers("For an .xml output, viola-jones.")] = _USUAL.strategy,
    stages: Annotated[int, _layers("The most layers.")] = _USUAL.stages,
    min_false_rate: Annotated[
        float, _layers("Stop at this share of windows.", "min_false_rate")
    ] = _USUAL.min_false_rate,
    negatives: Annotated[int, _layers("Mined for each layer.", "negatives")] = _USUAL.negatives,
    layer_positives: Annotated[int, _layers("Drawn for each layer.")] = _USUAL.layer_positives,
    min_hit_rate: Annotated[
        float, _layers("Positives that a layer keeps.", "min_hit_rate")
    ] = _USUAL.min_hit_rate,
    max_false_alarm: Annotated[
        float, _layers("Negatives that it may pass.", "max_false_alarm")
    ] = _USUAL.max_false_alarm,
    max_learners: Annotated[int, _layers("In one layer.", "max_learners")] = _USUAL.max_learners,
    views: Annotated[int, _layers("For the mcboost strategy.")] = _USUAL.views,
    sharing: Annotated[Sharing, _layers("For poses: how its views share.")] = _USUAL.sharing,
    overturned: Annotated[
        bool, _layers("For poses: overturned objects are negatives.")
    ] = _USUAL.overturned,
    haste: Annotated[float, _soft("Higher scans quicker, and misses more.")] = _USUAL.haste,
    sparse: Annotated[bool, _soft("A sparse scan, with weighted votes.")] = _USUAL.sparse,
    slack: Annotated[float, _soft("With --sparse: how far the last floors sink.")] = _USUAL.slack,
    features: Annotated[Features, _learners("auto: channels, or haar for .xml.")] = "auto",
    compact: Annotated[bool, _learners("Only features that scan in one step.")] = _USUAL.compact,
    variant: Annotated[Variant, _learners("The kind of AdaBoost.")] = _USUAL.variant,
    depth: Annotated[int, _learners("Of each tree; 1 gives stumps.", "depth")] = _USUAL.depth,
    learning_rate: Annotated[
        float, _learners("Shrinks their votes.", "learning_rate")
    ] = _USUAL.learning_rate,
    effort: Annotated[float, _learners("How widely each round searches.")] = _USUAL.effort,
    stage_size: Annotated[int, _psl("Learners in one stage.")] = _USUAL.stage_size,
    stages_per_layer: Annotated[int, _psl("The most.")] = _USUAL.stages_per_layer,
    base_size: Annotated[int, _psl("Positives that a BDC stage trains on.")] = _USUAL.base_size,
    drop_trailing: Annotated[int, _psl("Stages to take off each layer.")] = _USUAL.drop_trailing,
    augment_to: Annotated[
        int, _copies("Add copies up to this many positives.", "augment_to")
    ] = _USUAL.augment_to,
    mirror: Annotated[bool, _copies("Mirror every other copy.")] = _USUAL.mirror,
    rotation: Annotated[float, _copies("Degrees each way.", "rotation")] = _USUAL.rotation,
    shift: Annotated[float, _copies("Share of the side, each way.", "shift")] = _USUAL.shift,
    zoom: Annotated[float, _copies("Share of the size, each way.", "zoom")] = _USUAL.zoom,
    stretch: Annotated[float, _copies("Share of the width, each way.", "stretch")] = _USUAL.stretch,
    lighting: Annotated[
        float, _copies("How much tone, focus and noise vary.", "lighting")
    ] = _USUAL.lighting,
    occlusion: Annotated[
        float, _copies("Share that are partly covered.", "occlusion")
    ] = _USUAL.occlusion,
    orientations: Annotated[
        int, _copies("Views of each background; past 8 they are warped.")
    ] = _USUAL.orientations,
) -> None:
    """Train a detector, or teach an existing one new objects. A run that was cut short resumes."""
    from stumpc.trainers.cascade import train_cascade
    from stumpc.trainers.incremental import extend_cascade
    from stumpc.trainers.job import count_learners

    # Only what was typed is passed on, since some defaults depend on the job.
    given = {name for name in context.params if _was_typed(context, name)}
    options = {
        field.name: context.params[field.name] for field in fields(Settings) if field.name in given
    }
    options |= {"label": label, "images": images, "output": output, "threads": threads}
    options |= {"split": split, "scheduler": scheduler}
    idle = ("window", "restart", "time_budget") if extend else ("false_growth",)
    warn_of_idle(given, idle, f"{'with' if extend else 'without'} --extend")
    with progress_bar() as report:
        if extend:
            model = extend_cascade(
                extend, positives, backgrounds, false_growth=false_growth, report=report, **options
            )
            outcome = model.notes["extended"]
        else:
            model = train_cascade(
                positives, backgrounds, size(window, "--window"), restart=restart, report=report,
                on_layer=_show, time_budget=time_budget, **options,
            )  # fmt: skip
            outcome = f"{model.notes['layers']} layers; stopped because {model.notes['stopped']}"
    print_lines(f"{output}: {count_learners(model):,} learners, {outcome}")
    if notes := [f"  {name}: {model.notes[name]}" for name in _SHOWN if name in model.notes]:
        print_lines(*notes)


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _show(layer: "Layer") -> None:
    if layer.average_precision is None:
        facts = (
            f"keep {layer.hit_rate:6.1%} of {layer.positives:,} positives and "
            f"{layer.false_alarm:5.1%} of {layer.negatives:,} negatives; "
            f"false rate {layer.false_rate:.1e}; {layer.seconds:.1f} s"
        )
    else:
        facts = (
            f"reach precision {layer.precision:.0%}, recall {layer.recall:.0%} and average "
            f"precision {layer.average_precision:.2f}; about {layer.seconds_left:.0f} s left"
        )
    messages.print(f"layer {layer.number:2}: {layer.learners:3} learners {facts}", soft_wrap=True)
