"""Train at the defaults on twelve users' data sets, and compare with their owners' YOLO runs.

python -m benchmarks.training.field FOLDER [SET...] [--seeds 0 1] [--jobs 2] [--results DIR]
                                    [--beside CHECKOUT] [--yolo PYTHON] [--steps train time]

FOLDER holds the sets of STUMPC_DATA's data/field/sets.tsv. Each training is a fresh process on
every core, so wall seconds mean most with `--jobs 1`. What is already in the results is kept.
"""

import argparse
import ast
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.training.field import tables, timing
from benchmarks.training.field.runs import Run, warm_up
from benchmarks.training.field.sets import read_sets

STEPS = "train", "time"


def _setting(text: str) -> tuple[str, object]:
    name, value = text.split("=")
    return name, ast.literal_eval(value)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path)
    add("sets", nargs="*", help="by default all")
    add("--seeds", type=int, nargs="+", default=[0, 1])
    add("--jobs", type=int, default=1, help="trainings at a time")
    add("--results", type=Path, default=Path("build/field"), help="keeps the models and figures")
    add("--again", action="store_true", help="train again, except with the older checkout")
    add("--beside", type=Path, help="an older checkout, which trains with the first seed")
    add("--yolo", help="a Python that has ultralytics and onnx, to export the networks with")
    add(
        "--extras",
        nargs="*",
        default=["asl"],
        help="sets to train as one class, in 15 s, and on a tenth",
    )
    add("--option", type=_setting, action="append", default=[], help="such as time_budget=10")
    add("--photos", type=int, default=40, help="the most of a set to time")
    add("--steps", nargs="*", choices=STEPS, default=STEPS)
    return parser.parse_args()


def _planned(options: argparse.Namespace) -> list[Run]:
    sets, runs = read_sets(options.folder.absolute()), []
    results, settings, first = options.results.absolute(), dict(options.option), options.seeds[0]
    if unknown := set(options.sets) - sets.keys():
        raise SystemExit(f"there is no set {min(unknown)}, only {', '.join(sets)}")
    for name in options.sets or sets:
        data = sets[name]
        runs += [Run(results, data, "default", seed, settings) for seed in options.seeds]
        if name in options.extras:
            runs.append(Run(results, data, "one-class", first, settings))
            runs.append(Run(results, data, "15-seconds", first, settings | {"time_budget": 15}))
            runs.append(Run(results, data, "tenth", first, settings))
        if options.beside:
            runs.append(Run(results, data, "older", first, settings, options.beside.absolute()))
    return runs


def main() -> None:
    options = _arguments()
    runs = _planned(options)
    if "train" in options.steps:
        due = [run for run in runs if not run.figures or (options.again and run.kind != "older")]
        for run in due:
            run.forget()
        if due:
            warm_up(due[0])
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(Run.train, due))
    done = [run for run in runs if run.figures]
    tables.print_training(done)
    if "time" in options.steps:
        timed = [run for run in done if run.seed == options.seeds[0]]
        tables.print_times(timing.times_of(timed, options.photos, options.yolo))
    if missing := [run.name for run in runs if not run.figures]:
        raise SystemExit(f"not trained: {', '.join(missing)}")


if __name__ == "__main__":
    main()
