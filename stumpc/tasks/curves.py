"""Plots of evaluations."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stumpc.errors import Error
from stumpc.formats.files import PathLike, replacing
from stumpc.formats.outputs import claim, media
from stumpc.tasks.evaluate import Evaluation


def claim_plot(path: PathLike, inputs: object = ()) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise Error(f"{path}: the name of a plot must end in .png, .svg or .pdf")
    claim((path, media.PLOT), inputs=inputs)


def plot_curves(evaluations: Mapping[str, Evaluation], path: PathLike) -> None:
    """Recall against false positives, beside precision against recall, with a line for each."""
    claim_plot(path)
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_recall(left, evaluations)
    for evaluation in evaluations.values():
        right.plot(evaluation.recall, evaluation.precision)
    right.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.01))
    right.grid(alpha=0.3)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=120, metadata={"Title": media.PLOT_MARK})


def draw_recall(axes: Axes, evaluations: Mapping[str, Evaluation]) -> None:
    lines = [axes.step(e.false_positives, e.recall, where="post")[0] for e in evaluations.values()]
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlabel="false positives", ylabel="recall", xlim=(0, None), ylim=(0, 1))
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, list(evaluations), loc="lower right").get_texts():
        text.set_parse_math(False)
