"""The intermediate representation that every trainer, importer, pass and back end shares."""

from stumpc.model.detector import ScanPolicy
from stumpc.model.features import Column, Dct, Feature, Haar, Lbp, Rect
from stumpc.model.gate import Gate, Mode
from stumpc.model.graphs import Graph, InSet, Less, Node, Test, stump
from stumpc.model.heads import Threshold
from stumpc.model.inputs import Columns, Input, Label, Patch, PixelPatch, Window
from stumpc.model.model import Model
from stumpc.model.planes import Plane
from stumpc.model.rules import All, Any, NoisyOr, OpenEnd, Prefilter, Rule, Sum, SuperTree

__all__ = [
    "All",
    "Any",
    "Column",
    "Columns",
    "Dct",
    "Feature",
    "Gate",
    "Graph",
    "Haar",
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
    "Sum",
    "SuperTree",
    "Test",
    "Threshold",
    "Window",
    "stump",
]
