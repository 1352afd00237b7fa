"""`stumpc demo`: the whole pipeline, on data that needs no download."""

import time
from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import print_table, progress_bar, results

_METHODS = ("boosting", "fast-exit", "region", "exact")


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill.")] = Path(
        "demo"
    ),
) -> None:
    """Train a classifier on one face, shorten it, build it, and find that face in a picture."""
    import numpy as np

    from stumpc.compiler import pipeline
    from stumpc.compiler.toolchain import find_compiler
    from stumpc.formats.files import replacing
    from stumpc.formats.models import write
    from stumpc.optimiser.shorten import shorten
    from stumpc.tasks import demo as data
    from stumpc.tasks.compare import compare
    from stumpc.tasks.drawing import draw_boxes

    find_compiler()
    rng = np.random.default_rng(0)
    with progress_bar() as report:
        model = data.train(rng, report)
        patches, is_face = data.samples(rng)
        comparison = compare(
            model, patches, is_face, methods=_METHODS, shapes=("branches",), report=report
        )
        report("building", 0, 1)
        short = shorten(model, patches)
        detector = pipeline.compile(short)
    print_table(*comparison.table())

    picture = data.scene(rng, portraits=3)
    pixels = np.asarray(picture)
    start = time.perf_counter()
    found = detector.detect(pixels, threads=1)
    milliseconds = 1000 * (time.perf_counter() - start)
    results.print(
        f"\nFound {len(found)} faces among {detector.scan(pixels).windows:,} windows "
        f"in {milliseconds:.1f} ms, on one thread with {detector.vector_bits}-bit vectors.",
        soft_wrap=True,
    )

    write(short, output / "demo.json")
    with replacing(output / "demo.png") as scratch:
        draw_boxes(picture, found.boxes).save(scratch)
    for path in (output / "demo.png", output / "demo.json", *pipeline.export(short, output)):
        results.print(f"Saved {path}", soft_wrap=True)
