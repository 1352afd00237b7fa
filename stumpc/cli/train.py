"""stumpc train"""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from stumpc.cli.display import messages, print_lines, progress_bar
from stumpc.cli.options import size
from stumpc.trainers.parameters import warn_of_idle
from stumpc.trainers.settings import CHANNEL_DEFAULTS, Features, Settings, Strategy, Variant

if TYPE_CHECKING:
    from stumpc.trainers.checkpoint import Layer


_USUAL = Settings()
_SHOWN = ("reached", "looks for", "advice", "mistakes")


def _option(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, **more)


def _rare(title: str) -> Any:
    """Gives a maker of options for `--help-all`. One that names its setting shows both defaults."""

    def option(help: str, setting: str = "", **more: Any) -> Any:
        both = setting and f"{CHANNEL_DEFAULTS[setting]:g}; Haar: {getattr(_USUAL, setting):g}"
        return _option(help, hidden=True, rich_help_panel=title, show_default=both or True, **more)

    return option


_data = _rare("Data and workers")
_trees = _rare("Features and trees")
_augmentation = _rare("Augmentation")
_layers = _rare("The papers' strategies")
_haar = _rare("Haar and LBP only")


def _listed(choices: Any) -> str:
    return ", ".join(get_args(choices))


def _show_all(context: typer.Context, asked: bool) -> None:
    if asked:
        for parameter in context.command.params:
            parameter.hidden = False  # type: ignore[attr-defined]
        typer.echo(context.get_help())
        raise typer.Exit


def train(
    context: typer.Context,
    positives: Annotated[
        list[Path],
        _option(
            "Learn from this data set (YOLO, COCO, VOC or CSV), or these crops of the object.",
            "--data",
            "--positives",
        ),
    ],
    output: Annotated[
        Path, _option("Write the model here: a .json file, or .xml for OpenCV.", "--output", "-o")
    ],
    backgrounds: Annotated[
        list[Path] | None, _option("These images do not show the object. Crops need some.")
    ] = None,
    label: Annotated[
        str | None, _option("Learn only this class, or give this name to unlabelled objects.")
    ] = None,
    min_size: Annotated[
        str | None,
        _option("Find objects down to this size, such as 16 or 24x12. By default the data decide."),
    ] = None,
    time_budget: Annotated[
        float | None, _option("Finish within about this many seconds, with a weaker model.")
    ] = None,
    mirror: Annotated[
        bool | None,
        _option("Also learn mirrored objects. By default it does, for each class that allows it."),
    ] = None,
    turn: Annotated[
        bool | None,
        _option(
            "Also learn objects on their sides and upside down. By default it does if that helps."
        ),
    ] = None,
    colour: Annotated[
        bool | None,
        _option(
            "Read colour, or only grey. By default it reads colour if the images have it.",
            "--colour/--grey",
        ),
    ] = None,
    extend: Annotated[
        Path | None, _option("Teach the data to this model, which keeps what it knows.")
    ] = None,
    restart: Annotated[
        bool, _option("Start an unfinished run again, or go on with it.", "--restart/--resume")
    ] = False,
    seed: Annotated[int, _option("The same seed gives the same model.")] = _USUAL.seed,
    help_all: Annotated[
        bool,
        _option(
            "Show the rare options too, and exit.", "--help-all", is_eager=True, callback=_show_all
        ),
    ] = False,
    images: Annotated[Path | None, _data("The annotated images are in this folder.")] = None,
    split: Annotated[str | None, _data("Learn from this split. By default it is train.")] = None,
    fully_labelled: Annotated[
        bool, _data("Annotated images show no other objects, so they give negatives.")
    ] = _USUAL.fully_labelled,
    held_out: Annotated[
        float, _data("Hold out this share of the images for validation.")
    ] = _USUAL.held_out,
    window: Annotated[
        str | None, _data("The smallest object has this size and shape, as WIDTHxHEIGHT.")
    ] = None,
    false_growth: Annotated[
        float, _data("With --extend, false detections may multiply by this much.")
    ] = 2.0,
    threads: Annotated[int | None, _data("By default it uses every usable core.")] = None,
    scheduler: Annotated[str | None, _data("Mine on the workers of this Dask scheduler.")] = None,
    features: Annotated[
        Features,
        _trees(
            f"They are one of: {_listed(Features)}. Auto is channels, as a rule.", metavar="<name>"
        ),
    ] = "auto",
    max_learners: Annotated[
        int,
        _trees("The numbers of trees follow this. It is the most in a Haar layer.", "max_learners"),
    ] = _USUAL.max_learners,
    depth: Annotated[int, _trees("Trees are this deep; 1 gives stumps.", "depth")] = _USUAL.depth,
    learning_rate: Annotated[
        float, _trees("This shrinks each tree's leaves.", "learning_rate")
    ] = _USUAL.learning_rate,
    effort: Annotated[float, _trees("More tries more features for each split.")] = _USUAL.effort,
    stages: Annotated[int, _trees("Stop after this many layers.")] = _USUAL.stages,
    negatives: Annotated[
        int, _trees("Mine about this many hard negatives for a layer.", "negatives")
    ] = _USUAL.negatives,
    augment_to: Annotated[
        int, _augmentation("Augment the positives to about this many.", "augment_to")
    ] = _USUAL.augment_to,
    rotation: Annotated[
        float, _augmentation("Rotate by up to this many degrees each way.", "rotation")
    ] = _USUAL.rotation,
    zoom: Annotated[
        float, _augmentation("Zoom by up to this share each way.", "zoom")
    ] = _USUAL.zoom,
    stretch: Annotated[
        float, _augmentation("Stretch by up to this share each way.", "stretch")
    ] = _USUAL.stretch,
    lighting: Annotated[
        float, _augmentation("Tone, colour and noise vary this much.")
    ] = _USUAL.lighting,
    occlusion: Annotated[
        float, _augmentation("Partly cover this share of the objects.")
    ] = _USUAL.occlusion,
    strategy: Annotated[
        Strategy,
        _layers(
            f"The first stage, or a Haar cascade, is one of: {_listed(Strategy)}.", metavar="<name>"
        ),
    ] = _USUAL.strategy,
    overturned: Annotated[
        bool, _layers("For poses, overturned objects are negatives.")
    ] = _USUAL.overturned,
    variant: Annotated[
        Variant, _layers(f"The kind of AdaBoost is one of: {_listed(Variant)}.", metavar="<name>")
    ] = _USUAL.variant,
    min_false_rate: Annotated[
        float, _layers("Stop once only this share of windows passes.", "min_false_rate")
    ] = _USUAL.min_false_rate,
    min_hit_rate: Annotated[
        float, _layers("A layer keeps this share of its positives.", "min_hit_rate")
    ] = _USUAL.min_hit_rate,
    max_false_alarm: Annotated[
        float, _layers("A layer may pass this share of its negatives.", "max_false_alarm")
    ] = _USUAL.max_false_alarm,
    views: Annotated[int, _layers("An MCBoost layer has this many sums.")] = _USUAL.views,
    stage_size: Annotated[
        int, _layers("A PSL or BDC stage has this many learners.")
    ] = _USUAL.stage_size,
    stages_per_layer: Annotated[
        int, _layers("A PSL or BDC layer has up to this many stages.")
    ] = _USUAL.stages_per_layer,
    base_size: Annotated[
        int, _layers("A BDC stage trains on this many positives.")
    ] = _USUAL.base_size,
    drop_trailing: Annotated[
        int, _layers("Take this many stages off each PSL or BDC layer.")
    ] = _USUAL.drop_trailing,
    haste: Annotated[float, _haar("More scans quicker, and misses more.")] = _USUAL.haste,
    sparse: Annotated[bool, _haar("Scan sparsely, with weighted votes.")] = _USUAL.sparse,
    slack: Annotated[
        float, _haar("With --sparse, the last rejection thresholds sink this far.")
    ] = _USUAL.slack,
    compact: Annotated[bool, _haar("Use only features that scan in one step.")] = _USUAL.compact,
    layer_positives: Annotated[
        int, _haar("A layer trains on up to this many positives.")
    ] = _USUAL.layer_positives,
    shift: Annotated[float, _haar("Shift positives by up to this share each way.")] = _USUAL.shift,
    orientations: Annotated[
        int, _haar("Mine this many forms of each background; past 8 they are warped.")
    ] = _USUAL.orientations,
) -> None:
    """Train a detector, or teach an existing one new objects. A run that was cut short resumes."""
    from stumpc.trainers.incremental import extend_cascade
    from stumpc.trainers.job import count_learners
    from stumpc.trainers.train import train_cascade

    # Only what was typed is passed on, since some defaults depend on the job.
    given = {name for name in context.params if _was_typed(context, name)}
    options = {
        field.name: context.params[field.name] for field in fields(Settings) if field.name in given
    }
    options |= {"label": label, "images": images, "output": output, "threads": threads}
    options |= {"split": split, "scheduler": scheduler, "time_budget": time_budget}
    options["min_size"] = size(min_size, "--min-size")
    idle = ("window", "restart") if extend else ("false_growth",)
    warn_of_idle(given, idle, f"{'with' if extend else 'without'} --extend")
    with progress_bar() as report:
        if extend:
            model = extend_cascade(
                extend, positives, backgrounds, false_growth=false_growth, report=report, **options
            )
            outcome = model.notes["extended"]
        else:
            model = train_cascade(
                positives,
                backgrounds,
                size(window, "--window"),
                restart=restart,
                report=report,
                on_layer=_show,
                **options,
            )
            layers, reason = model.notes["layers"], model.notes["stopped"]
            outcome = f"{layers} layer{'s' * (layers != 1)}; stopped because {reason}"
    print_lines(f"{output}: {count_learners(model):,} learners, {outcome}")
    if notes := [f"  {name}: {model.notes[name]}" for name in _SHOWN if name in model.notes]:
        print_lines(*notes)


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _show(layer: "Layer") -> None:
    if layer.average_precision is None:
        facts = (
            f"{layer.learners:3} learners keep {layer.hit_rate:6.1%} of {layer.positives:,} "
            f"positives and {layer.false_alarm:5.1%} of {layer.negatives:,} negatives; "
            f"false rate {layer.false_rate:.1e}; {layer.seconds:.1f} s"
        )
    else:
        facts = (
            f"mAP50 {layer.average_precision:.2f}, precision {layer.precision:.0%}, "
            f"recall {layer.recall:.0%}; {layer.learners:,} trees so far; "
            f"about {layer.seconds_left:.0f} s left"
        )
    messages.print(f"layer {layer.number:2}: {facts}", soft_wrap=True)
