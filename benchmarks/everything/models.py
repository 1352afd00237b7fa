"""The features whose input is a model."""

from pathlib import Path

import cv2
import lightgbm
import numpy as np

import stumpc
from benchmarks.everything.clocks import CLI, PEER, PYTHON, C, Clocks, call, cold, command, program
from benchmarks.everything.inputs import Inputs
from benchmarks.scan.exported import CC


def read_cascade(inputs: Inputs) -> Clocks:
    """213 stumps as XML"""
    path = inputs.cascade()
    return {
        PYTHON: call(stumpc.read, path),
        CLI: command("info", path),
        PEER: call(cv2.CascadeClassifier, str(path)),
    }


def read_booster(inputs: Inputs) -> Clocks:
    """30 trees as LightGBM text"""
    inputs.booster(30 * inputs.times).booster_.save_model(path := inputs.folder / "model.txt")
    return {
        PYTHON: call(stumpc.read, path),
        CLI: command("info", path),
        PEER: call(lightgbm.Booster, model_file=path),
    }


def convert(inputs: Inputs) -> Clocks:
    """30 fitted trees"""
    return {PYTHON: call(stumpc.convert, inputs.booster(30 * inputs.times))}


def export(inputs: Inputs) -> Clocks:
    """213 stumps"""
    path = inputs.cascade()
    return {
        PYTHON: call(stumpc.export, path, inputs.folder),
        CLI: command("export", path, "-o", inputs.folder),
    }


def compile_cold(inputs: Inputs) -> Clocks:
    """213 stumps"""
    source = stumpc.export(path := inputs.cascade(), inputs.folder)[0]
    clocks = {interface: cold(clock) for interface, clock in _compile(inputs, path).items()}
    return clocks | {C: program(*CC, "-c", source, "-o", source.with_suffix(".o"))}


def compile_warm(inputs: Inputs) -> Clocks:
    """213 stumps"""
    stumpc.compile(path := inputs.cascade())
    return _compile(inputs, path)


def _compile(inputs: Inputs, path: Path) -> Clocks:
    dot = inputs.saved_image("dot.pgm", np.zeros((1, 1), np.uint8))
    return {PYTHON: call(stumpc.compile, path), CLI: command("detect", path, dot, "--json")}


def compile_trees(inputs: Inputs) -> Clocks:
    """30 trees, cold"""
    path = inputs.saved_model(inputs.booster(30 * inputs.times))
    source, row = stumpc.export(path, inputs.folder)[0], inputs.saved_rows(inputs.rows(1)[0])
    return {
        PYTHON: cold(call(stumpc.compile, path)),
        CLI: cold(command("predict", path, row)),
        C: program(*CC, "-c", source, "-o", source.with_suffix(".o")),
    }


FEATURES = read_cascade, read_booster, convert, export, compile_cold, compile_warm, compile_trees
