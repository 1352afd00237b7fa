"""Lower second stages to the rows of `templates/cells/tables.h`."""

from dataclasses import astuple

import numpy as np

from stumpc.compiler.lowering.cells.forest import SCORE_ONE
from stumpc.compiler.lowering.table import Table, records
from stumpc.model import CellWindow, Model, SecondStage, Step, Suppression, Trees
from stumpc.model.limits import MAX_CLASSES, MAX_WINDOW_CELLS
from stumpc.model.refiners import BOX_UNIT
from stumpc.model.trees import NO_CELL

SUPPRESSION_ROW = [("limits", "i4", 3), ("merge", "i4"), ("pooled", "i4")]
_TREES_ROW = ("i4", 6)
_NO_FLOOR = -(2**31 - 1)
_BLOCK = 16  # bytes that a vector loads at once, from any leaf
_LARGEST_CROP = CellWindow(4 * MAX_WINDOW_CELLS, 4 * MAX_WINDOW_CELLS)


def suppression_row(suppression: Suppression) -> tuple[object, ...]:
    *limits, merge, pooled = (round(SCORE_ONE * share) for share in astuple(suppression))
    return limits, merge, pooled


def crop_constants(model: Model, is_interpreted: bool) -> dict[str, int]:
    """A library whose tables come at run time has room for any second stage."""
    stages = model.second_stages
    steps = [step for stage in stages for step in stage.steps]
    windows = [_LARGEST_CROP] if is_interpreted else [step.window for step in steps]
    classes = MAX_CLASSES if is_interpreted else max((len(s.classes) for s in stages), default=0)
    cells = max((int(np.prod(window.shape)) for window in windows), default=0)
    return {
        "HAS_SECOND_STAGE": int(is_interpreted or bool(stages)),
        "HAS_TURNED_CROPS": int(is_interpreted or not all(stage.stretched for stage in stages)),
        "HAS_MIRRORED_CROPS": int(is_interpreted or any(step.mirrored for step in steps)),
        "CROP_COLUMNS": max((window.columns for window in windows), default=0),
        "CROP_BYTES": _BLOCK * (cells // _BLOCK + 1),
        "MOST_OUTPUTS": max(classes, 4 + 2 * model.landmarks),
        "LANDMARKS": model.landmarks,
    }


def crop_memory(constants: dict[str, int]) -> int:
    """At least the size of a `crop_batch` without vectors."""
    crops = (1 + constants["HAS_MIRRORED_CROPS"]) * constants["CROP_BYTES"]
    return constants["HAS_SECOND_STAGE"] * (crops + 8 * constants["MOST_OUTPUTS"] + 192)


class SecondStages:
    def __init__(self, model: Model) -> None:
        self._names = model.classes
        self._steps: list[tuple[object, ...]] = []
        self._classes: list[tuple[int, int]] = []
        self._exits: list[tuple[int, int]] = []
        self._shapes: list[int] = []
        self._taps = [np.empty(0, "u2")]
        self._thresholds = [np.empty(0, "i1")]
        self._leaves = [np.empty(0, "i1")]
        self._stages = list(map(self._stage_row, model.second_stages))

    def tables(self) -> list[Table]:
        step_fields = *["i4"] * 12, _TREES_ROW, _TREES_ROW, SUPPRESSION_ROW
        leaves = np.concatenate([*self._leaves, np.zeros(_BLOCK, "i1")])
        return [
            Table("stages", "stage_row", records(self._stages, *["i4"] * 6, _TREES_ROW)),
            Table("steps", "step_row", records(self._steps, *step_fields)),
            Table("classes", "class_row", records(self._classes, "i4", "i4")),
            Table("exits", "exit_row", records(self._exits, "i4", "i4")),
            Table("shapes", "int32_t", np.array(self._shapes, "i4")),
            Table("crop_taps", "uint16_t", np.concatenate(self._taps)),
            Table("crop_thresholds", "int8_t", np.concatenate(self._thresholds)),
            Table("crop_leaves", "int8_t", leaves),
        ]

    def _stage_row(self, stage: SecondStage) -> tuple[object, ...]:
        first_step, first_shape = len(self._steps), len(self._shapes)
        labels = [self._names.index(name) for name in stage.classes] or [-1]
        self._steps += [self._step_row(step, labels) for step in stage.steps]
        self._shapes += [round(BOX_UNIT * length) for length in stage.shape]
        return (
            *(first_step, len(stage.steps), stage.stretched, first_shape),
            *(round(SCORE_ONE * stage.weight), round(SCORE_ONE * stage.bias)),
            self._trees_row(stage.shape_regression, stage.steps[-1].window, len(stage.shape)),
        )

    def _step_row(self, step: Step, labels: list[int]) -> tuple[object, ...]:
        window, first_class, first_exit = step.window, len(self._classes), len(self._exits)
        self._classes += zip(labels, (round(SCORE_ONE * bias) for bias in step.biases), strict=True)
        self._exits += ({len(step.classifier or ()): _NO_FLOOR} | dict(step.exits)).items()
        self._exits[first_exit:] = sorted(self._exits[first_exit:])
        floor = int(max(np.ceil(SCORE_ONE * step.floor), _NO_FLOOR))
        return (
            *(window.cell // 2, window.columns, window.rows),
            *(round(BOX_UNIT * side) for side in step.size),
            *(step.unit, round(SCORE_ONE * step.carry), floor, step.mirrored),
            *(first_class, first_exit, step.suppression is not None),
            self._trees_row(step.classifier, window, len(labels)),
            self._trees_row(step.regression, window, 4),
            suppression_row(step.suppression or Suppression()),
        )

    def _trees_row(self, trees: Trees | None, window: CellWindow, outputs: int) -> list[int]:
        if trees is None:
            return [0, 0, 0, outputs, 0, 0]
        firsts = [sum(map(len, table)) for table in (self._thresholds, self._leaves)]
        channels, rows, columns = window.shape
        # C holds a crop row by row, and the model channel by channel.
        places = np.arange(channels * rows * columns).reshape(rows, channels, columns)
        taps = np.where(trees.taps == NO_CELL, places.size, places.swapaxes(0, 1).take(trees.taps))
        self._taps.append(taps.astype("u2").ravel())
        self._thresholds.append(trees.thresholds.ravel())
        self._leaves.append(trees.leaves.ravel())
        return [len(trees), trees.depth, trees.tests, outputs, *firsts]
