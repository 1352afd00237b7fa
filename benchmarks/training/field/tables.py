"""The results as Markdown tables."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from statistics import fmean, geometric_mean

import numpy as np

from benchmarks.training.field.runs import Run
from benchmarks.training.field.timing import Times

Row = dict[str, float]
_FEWEST_IN_A_BIN = 40  # detections; with fewer, the true rate is itself unsure by 0.08
_DIGITS = {"CPU s": 0, "Wall s": 0, "Peak MB": 0}


def print_training(runs: list[Run]) -> None:
    rows, extras = {}, {}
    for data, group in groupby(runs, lambda run: run.data):
        own = list(group)
        if not (defaults := [run for run in own if run.kind == "default"]):
            continue
        older = _means([run for run in own if run.kind == "older"])
        rows[data.name] = _means(defaults) | {
            "YOLO mAP50": data.yolo_map50,
            "YOLO mAP50-95": data.yolo_map50_95,
            **{f"Older {name}": older[name] for name in ("mAP50", "mAP50-95", "CPU s") if older},
        }
        others = [run for run in own if run.kind not in ("default", "older")]
        if others:
            extras |= {run.name: _means([run]) for run in (defaults[0], *others)}
    _print("Set (mean of the seeds)", rows, 3, ("Mean", fmean))
    _print("Run", extras, 3)
    if rows:
        close = sum(abs(row["Printed"] - row["mAP50"]) <= 0.1 for row in rows.values())
        bins = sum(np.array(run.figures["bins"]) for run in runs if run.kind == "default")
        print(f"The printed mAP50 is within 0.1 on {close} of {len(rows)} sets.")
        print(f"With every set's detections in the same bins, the gap is {_gap(bins):.3f}.\n")


def print_times(times: dict[str, Times]) -> None:
    rows = {}
    for name, own in times.items():
        row = {
            key.removeprefix("default "): ms for key, ms in own.items() if "one-class" not in key
        }
        for way in ("Python", "C") if "Python" in row else ():
            if f"older {way}" in row:
                row[f"older / {way}"] = row[f"older {way}"] / row[way]
            if "YOLOv8n" in row:
                row[f"YOLOv8n / {way}"] = row["YOLOv8n"] / row[way]
        rows[name] = row
    _print("Set (ms a photo)", rows, 2, ("Geometric mean", geometric_mean))
    for name, own in times.items():
        for way in ("Python", "C"):
            if (one := own.get(f"one-class {way}")) and (every := own.get(f"default {way}")):
                print(f"{name}, {way}: its classes take {every / one:.2f} times one's {one:.2f} ms")


def _means(runs: list[Run]) -> Row:
    rows = [_row(run.figures) for run in runs]
    return {name: _summary(fmean, [row[name] for row in rows]) for name in rows[0]} if rows else {}


def _row(figures: dict) -> Row:
    return {
        "mAP50": figures["map50"],
        "mAP50-95": figures["map50_95"],
        "Printed": figures["printed"],
        "Gap in chances": _gap(figures["bins"]),
        "CPU s": figures["cpu"],
        "Wall s": figures["wall"],
        "Peak MB": figures["megabytes"],
    }


def _gap(bins: Sequence[Sequence[float]]) -> float:
    """The largest difference between a bin's mean chance and its share of right detections."""
    gaps = (abs(chances - right) / n for n, chances, right in bins if n >= _FEWEST_IN_A_BIN)
    return max(gaps, default=math.nan)


def _summary(mean: Callable, values: list[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return mean(known) if known else math.nan


def _print(
    title: str, rows: dict[str, Row], digits: int, last: tuple[str, Callable] | None = None
) -> None:
    if not rows:
        return
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    table = {name: [row.get(column, math.nan) for column in columns] for name, row in rows.items()}
    if last:
        table[last[0]] = [_summary(last[1], values) for values in zip(*table.values(), strict=True)]
    places = [_DIGITS.get(column.removeprefix("Older "), digits) for column in columns]
    print(f"| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, values in table.items():
        cells = (
            "-" if math.isnan(v) else f"{v:.{n}f}" for v, n in zip(values, places, strict=True)
        )
        print(f"| {name} | {' | '.join(cells)} |")
    print(flush=True)
