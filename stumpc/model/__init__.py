"""The intermediate representation that every trainer, importer, pass and back end shares."""

from stumpc.model.features import Column, Dct, Feature, Haar, Lbp, Rect
from stumpc.model.gate import Gate, Mode
from stumpc.model.graphs import Graph, InSet, Less, Node, Test, stump
from stumpc.model.model import Columns, Model, Output, Window
from stumpc.model.rules import All, Any, NoisyOr, OpenEnd, Rule, Screen, Sum, SuperTree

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
    "Lbp",
    "Less",
    "Mode",
    "Model",
    "Node",
    "NoisyOr",
    "OpenEnd",
    "Output",
    "Rect",
    "Rule",
    "Screen",
    "Sum",
    "SuperTree",
    "Test",
    "Window",
    "stump",
]
