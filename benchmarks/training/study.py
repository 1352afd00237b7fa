"""Susnjak, Barczak and Hawick's study of cascade strategies, on FairFace and MIT+CMU.

    python -m benchmarks.training.study FOLDER

It writes the models and curves.png into the folder, and reuses the models that it finds there.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

import stumpc
from benchmarks import datasets
from stumpc.compiler.pipeline import interpret
from stumpc.model import Any, Model
from stumpc.model.rules import walk
from stumpc.tasks.curves import draw_recall
from stumpc.tasks.evaluate import Evaluation
from stumpc.trainers.cascade.strategies import without_trailing_stages
from stumpc.trainers.job import count_learners

SIZES = (5000, 10_000, 15_000)
COMMON = {"negatives": 2000, "effort": 0.25, "min_false_rate": 2e-5, "augment_to": 0, "threads": 1}
METHODS = {
    "soft": {"strategy": "soft", "haste": 0.0, "sparse": False},  # scanned as the others are
    "Viola-Jones": {"strategy": "viola-jones"},
    "PSL": {"strategy": "psl"},
    "naive BDC 500": {"strategy": "bdc", "base_size": 500},
    "naive BDC 2000": {"strategy": "bdc", "base_size": 2000},
    "modified BDC": {"strategy": "bdc-modified", "base_size": 2000},
}
TRUNCATED = "naive BDC 500"


def trained(folder: Path, method: str, faces: datasets.Pixels) -> Model:
    path = folder / f"{method} {len(faces)}.json".replace(" ", "-")
    if not path.exists():
        start = time.process_time()
        model = stumpc.train_cascade(faces, datasets.background_paths(), **COMMON | METHODS[method])
        stumpc.write(
            replace(model, notes={**model.notes, "seconds": time.process_time() - start}), path
        )
    return stumpc.read(path)


def measure(name: str, size: int, model: Model, sets: list[tuple]) -> Evaluation:
    validation, test = (stumpc.evaluate(interpret(model), *one, threads=1) for one in sets)
    stages = [len(rule.rules) for rule in walk(model.rule) if isinstance(rule, Any)] or [1]
    cells = (
        name, f"{size:,}", f"{model.notes['seconds']:.0f}", model.notes["layers"],
        f"{min(stages)}-{max(stages)}", f"{count_learners(model):,}",
        *(f"{100 * validation.recall_at(count):.1f}" for count in (10, 50)),
        *(f"{100 * test.recall_at(count):.1f}" for count in (10, 50, 100)),
    )  # fmt: skip
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return test


def main(folder: Path) -> None:
    faces, sets = (
        datasets.faces(jitter=1).patches,
        [datasets.validation_scenes(), datasets.annotated()],
    )
    figure = Figure(figsize=(15, 8), layout="constrained")
    print("| Method | Positives | CPU s | Layers | Stages | Learners "
          "| Validation 10 | 50 | MIT+CMU 10 | 50 | 100 |")  # fmt: skip
    for size, (upper, lower) in zip(SIZES, figure.subplots(2, 3).T, strict=True):
        models = {method: trained(folder, method, faces[:size]) for method in METHODS}
        curves = {name: measure(name, size, model, sets) for name, model in models.items()}
        cut = {TRUNCATED: curves[TRUNCATED]}
        for count in (1, 2):
            name = f"{TRUNCATED}, less {count}"
            rule = without_trailing_stages(models[TRUNCATED].rule, count)
            cut[name] = measure(name, size, replace(models[TRUNCATED], rule=rule), sets)
        for axes, shown, title in (
            (upper, curves, "strategies"),
            (lower, cut, "last stages dropped"),
        ):
            draw_recall(axes, shown)
            axes.set(title=f"{size:,} positives: {title}", ylim=(0.5, 1))
    figure.savefig(folder / "curves.png", dpi=80)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
