"""The intermediate representation that every trainer, importer, pass and back end shares."""

from stumpc.model.channels import Channel
from stumpc.model.detector import ScanPolicy, Suppression
from stumpc.model.ensemble import Ensemble
from stumpc.model.features import Cell, CellPair, Column, Dct, Feature, Haar, Lbp, Rect
from stumpc.model.gate import Gate, Mode
from stumpc.model.graphs import Graph, InSet, Less, Node, Test, stump
from stumpc.model.heads import Head, Identity, Softmax, Threshold
from stumpc.model.inputs import CellWindow, Columns, Input, Label, Patch, PixelPatch, Window
from stumpc.model.model import Model
from stumpc.model.planes import Plane
from stumpc.model.refiners import BoxRegression
from stumpc.model.rules import (
    All,
    Any,
    NoisyOr,
    OpenEnd,
    Prefilter,
    Rule,
    Stage,
    Staged,
    Sum,
    SuperTree,
)
from stumpc.model.second_stage import SecondStage, Step
from stumpc.model.transforms import Transform
from stumpc.model.trees import Trees
from stumpc.model.views import View

__all__ = [
    "All",
    "Any",
    "BoxRegression",
    "Cell",
    "CellPair",
    "CellWindow",
    "Channel",
    "Column",
    "Columns",
    "Dct",
    "Ensemble",
    "Feature",
    "Gate",
    "Graph",
    "Haar",
    "Head",
    "Identity",
    "InSet",
    "Input",
    "Label",
    "Lbp",
    "Less",
    "Mode",
    "Model",
    "Node",
    "NoisyOr",
    "OpenEnd",
    "Patch",
    "PixelPatch",
    "Plane",
    "Prefilter",
    "Rect",
    "Rule",
    "ScanPolicy",
    "SecondStage",
    "Softmax",
    "Stage",
    "Staged",
    "Step",
    "Sum",
    "SuperTree",
    "Suppression",
    "Test",
    "Threshold",
    "Transform",
    "Trees",
    "View",
    "Window",
    "stump",
]
