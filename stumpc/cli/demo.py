"""`stumpc demo`: the whole pipeline, on data that needs no download."""

import time
from pathlib import Path
from typing import Annotated

import typer

from stumpc.cli.display import print_lines, progress_bar

_METHODS = ("boosting", "fast-exit", "exact", "bounded-loss")


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill.")] = Path(
        "demo"
    ),
) -> None:
    """Find faces with the bundled detector; then train, shorten and export a small one."""
    for step in (_find_faces, _train_and_shorten):
        for path in step(output):
            print_lines(f"Saved {path}")


def _find_faces(output: Path) -> list[Path]:
    import numpy as np

    from stumpc.compiler import pipeline
    from stumpc.formats.outputs import claim, kinds, media
    from stumpc.tasks.demo import scene
    from stumpc.tasks.drawing import draw_boxes

    detector, picture = pipeline.compile("face"), scene(np.random.default_rng(0), portraits=3)
    claim((output / "demo.png", media.COPY), (output / "demo.json", kinds.MODEL))
    scan = detector.scan(picture, threads=1)
    start = time.perf_counter()
    found = scan.detections(detector.policy.min_neighbors)
    milliseconds = 1000 * (time.perf_counter() - start)
    print_lines(
        f"The bundled detector found {len(found)} faces among {scan.windows:,} windows "
        f"in {milliseconds:.1f} ms, on one thread with {detector.vector_bits}-bit vectors."
    )
    media.save_picture(draw_boxes(picture, found.boxes), output / "demo.png", media.COPY_MARK)
    return [output / "demo.png", *pipeline.export("face", output)]


def _train_and_shorten(output: Path) -> list[Path]:
    import numpy as np

    from stumpc.compiler.pipeline import export
    from stumpc.formats.models import write
    from stumpc.tasks import demo as data
    from stumpc.tasks.compare import compare

    print_lines(
        "",
        "A classifier for a small core, trained on one of those faces, shortened, and tried anew:",
    )
    rng = np.random.default_rng(0)
    with progress_bar() as report:
        model = data.train(rng, report)
        patches, scenes = data.samples(rng), [data.scene(rng, portraits=3) for _ in range(4)]
        comparison = compare(
            model, patches, test=scenes, methods=_METHODS, shapes=("small",), max_loss=0.02,
            report=report,
        )  # fmt: skip
    print_lines(comparison, "")
    short = comparison.best.model
    write(short, output / "demo.json")
    return [output / "demo.json", *export(short, output, shape=comparison.best.shape)]
