"""stumpc track"""

import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from stumpc.cli.display import complaining, messages, printing, progress_bar
from stumpc.errors import Error
from stumpc.formats.files import filling


def track(
    frames: Annotated[Path, typer.Argument(help="A video, animation, folder or zip of frames.")],
    box: Annotated[
        list[str] | None,
        typer.Option(help="X,Y,WIDTH,HEIGHT in the first frame. Repeat it for more targets."),
    ] = None,
    boxes: Annotated[
        Path | None, typer.Option(help="Or a CSV of labelled frames: image, x, y, width, height.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The CSV. By default it is printed.")
    ] = None,
    video: Annotated[Path | None, typer.Option(help="Also write an annotated video.")] = None,
    keep_sound: Annotated[
        bool, typer.Option("--keep-sound", help="Give the annotated video the input's sound.")
    ] = False,
    method: Annotated[
        Literal["mcbq", "mcboost", "adaboost"], typer.Option(help="The online classifier.")
    ] = "mcbq",
    views: Annotated[int, typer.Option(help="Appearances that get their own classifier.")] = 2,
    scale: Annotated[bool, typer.Option(help="Let the box change size and shape.")] = True,
    seed: Annotated[int, typer.Option(help="The same seed gives the same track.")] = 0,
) -> None:
    """Follow objects through a video, learning their looks on the way."""
    from stumpc.formats.media_files import is_video
    from stumpc.formats.outputs import claim, kinds, media
    from stumpc.tasks.track import MultiTracker, clip

    if bool(box) == (boxes is not None):
        raise Error("give either --box X,Y,WIDTH,HEIGHT or --boxes FILE")
    if keep_sound and not (video and is_video(str(frames))):
        raise Error("--keep-sound needs a video to read, and --video")
    claim((output, kinds.TRACK), (video, media.VIDEO), inputs=[frames, boxes])
    start = clip.read_labels(boxes) if boxes else [_numbers(each) for each in box or ()]
    trackers = MultiTracker(method, views, follow_scale=scale, random_state=seed)
    with complaining() as complain, progress_bar() as report:
        steps = clip.follow(trackers, frames, start, report, complain)
        if video:
            steps = clip.filming(steps, video, frames if keep_sound else None)
        if output:
            with filling(output) as scratch, scratch.open("w", encoding="utf-8") as stream:
                count, lost = clip.write_rows(steps, stream)
        else:
            with printing():
                count, lost = clip.write_rows(steps, sys.stdout)
        which = "the" if len(trackers.trackers) == 1 else "a"
        messages.print(f"{count:,} frames; {which} target was lost in {lost:,}")


def _numbers(box: str) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, re.split(r"[\s,;]+", box.strip(" ()[]")))
    except ValueError:
        raise Error(f"--box must be X,Y,WIDTH,HEIGHT, such as 120,60,50,50, not {box!r}") from None
    return x, y, width, height
