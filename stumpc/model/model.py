"""A whole model: what it takes in, its rule, and what its answers mean."""

from dataclasses import dataclass, field

from stumpc.model.detector import ScanPolicy
from stumpc.model.heads import Threshold
from stumpc.model.inputs import Input, Label
from stumpc.model.rules import Rule


@dataclass(frozen=True)
class Model:
    """`notes` hold facts about it, such as a certified loss. Only windows use the `policy`."""

    input: Input
    rule: Rule = field(repr=False)
    head: Threshold = field(default_factory=Threshold)
    name: str = "model"
    notes: dict[str, Label] = field(default_factory=dict, hash=False)
    policy: ScanPolicy = field(default_factory=ScanPolicy)
