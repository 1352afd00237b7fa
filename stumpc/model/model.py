"""A whole model: what it takes in, its rule, and what its answers mean."""

from dataclasses import dataclass, field
from functools import cached_property

from stumpc.model.detector import ScanPolicy
from stumpc.model.ensemble import Ensemble
from stumpc.model.heads import Head, Threshold
from stumpc.model.inputs import OPTIONAL, CellWindow, Input, Label
from stumpc.model.rules import All, Any, Rule
from stumpc.model.second_stage import SecondStage
from stumpc.model.views import View

TRAINED_ON = "trained on"  # the note that holds the fingerprints of the training images


@dataclass(frozen=True)
class Model:
    """`notes` hold facts about it, such as a certified loss. Only windows use the `policy`.

    Only a window of cells has `views` and `second_stages`. Its `rule` is the first tests, which
    all views share. Training makes one second stage, and each extension adds another.

    `leaf_counts` are an imported model's first trees, whose leaves count its training rows.
    """

    input: Input
    rule: Rule = field(repr=False)
    head: Head = field(default_factory=Threshold)
    name: str = "model"
    notes: dict[str, Label] = field(default_factory=dict, hash=False)
    policy: ScanPolicy = field(default_factory=ScanPolicy)
    views: tuple[View, ...] = ()
    second_stages: tuple[SecondStage, ...] = ()
    leaf_counts: Ensemble | None = field(default=None, repr=False, compare=False, metadata=OPTIONAL)

    @property
    def label(self) -> str:
        """What a detector without views calls its objects."""
        accepted = self.head.labels[1]
        return accepted if isinstance(accepted, str) else self.name

    @cached_property
    def plain_views(self) -> tuple[View, ...]:
        """Each view under each of its transforms. A hit's `view` is a place in this list."""
        if not isinstance(window := self.input, CellWindow):
            return ()
        views = self.views or (View(self.label, (0, 0, window.width, window.height)),)
        return tuple(view.transformed(each, window) for view in views for each in view.transforms)

    @property
    def classes(self) -> list[str]:
        """The different labels that its objects get, in order."""
        return list(dict.fromkeys(name for view in self.plain_views for name in self.labels(view)))

    def labels(self, view: View) -> tuple[str, ...]:
        """What the objects of one view may be called."""
        stage = None if view.second_stage is None else self.second_stages[view.second_stage]
        return stage.classes if stage and stage.classes else (str(view.label),)

    @property
    def makes_quarter_turns(self) -> bool:
        """Can it find objects a quarter turn further round without turning the image?"""
        window, stages = self.input, self.second_stages
        is_square = isinstance(window, CellWindow) and window.width == window.height
        return is_square and not any(stage.stretched for stage in stages)

    @property
    def landmarks(self) -> int:
        return self.second_stages[0].landmarks if self.second_stages else 0

    @cached_property
    def whole_rule(self) -> Rule:
        """What classifies a sample: the first tests and then, if they have rules, any view."""
        if not any(view.rule for view in self.views):
            return self.rule
        return All((self.rule, Any(tuple(view.rule or self.rule for view in self.plain_views))))
