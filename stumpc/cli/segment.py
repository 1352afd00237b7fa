"""`stumpc segment`: mark the pixels of one class in images, or learn to."""

from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import complaining, print_lines, progress_bar
from stumpc.errors import Error
from stumpc.formats.outputs import claim, kinds
from stumpc.model import PixelPatch


def _training(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=text, rich_help_panel="Training")
    return option


def segment(
    model: Annotated[Path, typer.Argument(help="A segmenter; with --train, the file to write.")],
    images: Annotated[list[Path], typer.Argument(help="Images, videos and folders.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for masks and overlays.")
    ] = Path("segmented"),
    threads: Annotated[int | None, typer.Option(help="By default, the usable cores.")] = None,
    train: Annotated[
        Path | None, _training("Train instead, on this folder of masks named like the images.")
    ] = None,
    label: Annotated[
        int | None, _training("The class's value in the masks, if not all but 0.")
    ] = None,
    ignore: Annotated[int | None, _training("The value of pixels that have no label.")] = None,
    learners: Annotated[int, _training("The number of weak learners.")] = 40,
    depth: Annotated[int, _training("The depth of each learner.")] = 1,
    patch: Annotated[int, _training("The side of the patch around a pixel; odd.")] = 21,
    balance: Annotated[float, _training("The class's share of the weight.")] = 0.5,
) -> None:
    """Write a mask and an overlay for each image, or train a segmenter from images and masks."""
    if train is None:
        _segment(model, images, output, threads)
        return
    if not model.name.lower().endswith((".json", ".json.gz")):
        raise Error(f"{model}: the name of the model to write must end in .json")
    claim((model, kinds.MODEL))
    from stumpc.formats.images import find_images
    from stumpc.formats.models import write
    from stumpc.trainers.dct import train_segmenter

    files = find_images(images)
    with progress_bar() as report:
        trained = train_segmenter(
            files, train, label=label, ignore=ignore, n_estimators=learners, max_depth=depth,
            patch=patch, balance=balance, threads=threads, report=report,
        )  # fmt: skip
    write(trained, model)
    print_lines(model)


def _segment(model: Path, inputs: list[Path], output: Path, threads: int | None) -> None:
    from stumpc.compiler.pipeline import compile
    from stumpc.tasks.batch.inputs import gather
    from stumpc.tasks.segment import segment_files, without_own_outputs

    files = without_own_outputs(list(map(Path, gather(inputs))), output)
    detector = compile(model)
    if not isinstance(detector.input, PixelPatch):
        raise Error(f"{model}: this model is not a segmenter; train one with --train")
    with complaining() as complain, progress_bar() as report:
        for place, name, share in segment_files(detector, files, output, complain, threads):
            print_lines(f"{name}  {share:.1%}")
            report("Segmenting", place + 1, len(files))
