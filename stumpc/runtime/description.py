"""What a library says about the model in it, so that it needs no other file."""

import base64
import json
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.formats.native import dumps, loads, version_1
from stumpc.formats.native.reader import Reader
from stumpc.formats.native.writer import Writer
from stumpc.formats.parsing import expecting
from stumpc.model import All, CellWindow, Ensemble, Head, Input, Model, ScanPolicy, Sum, SuperTree
from stumpc.model.heads import Threshold
from stumpc.model.model import TRAINED_ON
from stumpc.model.rules import unshortened


@dataclass(frozen=True)
class ViewFacts:
    label: str
    box: tuple[float, float, float, float]
    angle: float = 0.0


@dataclass(frozen=True)
class Description:
    name: str
    input: Input
    head: Head
    policy: ScanPolicy
    stages: int
    by_score: bool = False  # whether the sign of a score is always the decision
    views: tuple[ViewFacts, ...] = ()
    outputs: int = 1
    turns: bool = False  # whether the library can turn an image
    closer: CellWindow | None = None  # the last window of the first second stage
    least_votes: int | None = None  # of a proposal, if there is a second stage
    stretches: bool = False  # whether a second stage stretches its crops
    classes: tuple[str, ...] = ()  # if a second stage tells them apart
    has_poses: bool = False  # whether the library's findings hold the pose of a crop
    landmarks: int = 0
    counted: str = ""  # the shortened model, packed, if the code leaves out some of its forms
    trained_on: str = ""  # fingerprints of its training images

    @cached_property
    def counted_model(self) -> Model | None:
        """The model whose paths the code cannot count."""
        packed = base64.b64decode(self.counted)
        return loads(zlib.decompress(packed).decode()) if packed else None

    @cached_property
    def names(self) -> NDArray[np.str_]:
        """The classes. A detector without views has one, and a regressor none."""
        if not isinstance(self.head, Threshold):
            return np.array(self.head.labels, str)
        accepted = self.head.labels[1]
        only = accepted if isinstance(accepted, str) else self.name
        of_views = dict.fromkeys(view.label for view in self.views)
        return np.array(self.classes or list(of_views) or [only])

    @cached_property
    def calibration(self) -> list[NDArray[np.float64]]:
        """Some scores and their chances, or nothing."""
        return list(map(np.array, zip(*self.policy.calibration, strict=True)))

    @property
    def makes_quarter_turns(self) -> bool:
        window = self.input
        is_square = isinstance(window, CellWindow) and window.width == window.height
        return is_square and not self.stretches


def describe(model: Model, counted: Model | None = None, is_interpreted: bool = False) -> bytes:
    plain = unshortened(model.rule)
    stages = len(plain.rules) if isinstance(plain, All) else 1
    by_score = isinstance(model.rule, Sum | SuperTree)
    by_score &= model.whole_rule is model.rule
    views = tuple(ViewFacts(str(view.label), view.box, view.angle) for view in model.plain_views)
    outputs = len(plain.biases) if isinstance(plain, Ensemble) else 1
    description = Description(
        model.name, model.input, model.head, model.policy, stages, by_score, views, outputs, True
    )
    description = replace(description, trained_on=str(model.notes.get(TRAINED_ON, "")))
    if stages_of_crops := model.second_stages:
        description = replace(
            description,
            closer=stages_of_crops[0].steps[-1].window,
            least_votes=model.policy.proposal_votes,
            stretches=any(stage.stretched for stage in stages_of_crops),
            classes=tuple(model.classes) if any(s.classes for s in stages_of_crops) else (),
            landmarks=model.landmarks,
        )
    description = replace(description, has_poses=is_interpreted or bool(stages_of_crops))
    if counted:
        packed = base64.b64encode(zlib.compress(dumps(counted).encode()))
        description = replace(description, counted=packed.decode())
    return json.dumps(Writer().record(description)).encode()


def read_description(text: bytes) -> Description:
    with expecting("library"):
        facts = json.loads(text)
        facts = _upgraded(facts) if "output" in facts else facts
        description: Description = Reader([], complete=False).record(Description, facts)
        return description


def _upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """From a library of the first interface, where a segmenter was a window with `colour` set."""
    kind = "window" if "window" in old else "columns"
    source = {"type": kind, **old[kind]}
    if source.pop("colour", False):
        source = {"type": "colour-patch", "width": source["width"], "height": source["height"]}
    kept = {"name": old["name"], "stages": old["stages"]}
    return (
        kept | version_1.upgraded_input(source) | {"head": version_1.upgraded_head(old["output"])}
    )
