"""Everything that shapes a trained cascade, apart from its data."""

import difflib
import math
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, get_args

from stumpc.errors import Error
from stumpc.trainers.parameters import FLAG, Allowed, Between, check_parameters, warn_of_idle

Strategy = Literal["soft", "viola-jones", "psl", "bdc", "bdc-modified", "mcboost", "poses"]
Sharing = Literal["fixed", "mcboost", "flat", "separate"]
Family = Literal["haar", "haar-extended", "haar-tilted", "lbp"]
Features = Literal["auto", "channels", Family]
Variant = Literal["discrete", "real", "gentle"]


@dataclass(frozen=True)
class Settings:
    """A cascade is a chain of layers. In PSL and BDC, each layer is a group of small stages.

    The defaults here are those of Haar and LBP features. `of` gives channels their own.
    """

    strategy: Strategy = "soft"
    features: Family | Literal["channels"] = "haar"
    colour: bool | None = None  # channels: by default, if it does better on the held-out images
    held_out: float = 0.2  # channels: the share of the images that only judge, until the last round
    compact: bool = True  # only features that the vector scan computes in one step
    variant: Variant = "gentle"
    depth: int = 1  # of each weak learner; 1 gives stumps
    learning_rate: float = 1.0  # shrinks each learner's votes; not for MCBoost
    effort: float = 1.0  # how widely each round searches
    seed: int = 0

    stages: int = 100  # the most layers
    min_false_rate: float = 3e-6  # stop once no more than this share of windows gets through
    negatives: int = 5000  # mined for each layer
    layer_positives: int = 40_000  # the most that a layer trains on
    max_false_alarm: float = 0.5  # the share of its negatives that a layer or stage may pass
    min_hit_rate: float = 0.999  # the share of positives that a layer keeps; not for PSL or BDC
    max_learners: int = 300  # in one layer; not for PSL or BDC

    haste: float = 1.0  # soft: how readily early floors give up positives to save time
    slack: float = 1.5  # sparse: how far the last floors sink after training
    sparse: bool = True  # soft: a sparse scan with weighted votes, in place of OpenCV's way

    views: int = 3  # MCBoost: sums in each layer

    sharing: Sharing = "fixed"  # poses: how the views share the objects and the first tests
    overturned: bool = False  # poses: objects on their sides or upside down are negatives

    stage_size: int = 10  # PSL, BDC: learners in one stage
    stages_per_layer: int = 50  # PSL, BDC
    base_size: int = 2000  # BDC: positives that one stage trains on
    drop_trailing: int = 0  # PSL, BDC: stages to take off each layer of the result

    augment_to: int = 30_000  # add varied copies until there are this many positives
    mirror: bool = True
    rotation: float = 5.0  # degrees each way
    shift: float = 0.04  # of the window's side, each way
    zoom: float = 0.05  # each way
    stretch: float = 0.0  # wider and shorter, or the reverse
    lighting: float = 1.0  # how much tone, shading, focus and noise vary
    occlusion: float = 0.0  # the share of copies that are partly covered
    orientations: int = 8  # of each background: as it is, mirrored, flipped, turned; then warped
    fully_labelled: bool = True  # annotated images have no other objects, so they give negatives

    @classmethod
    def of(cls, **options: Any) -> Self:
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            close = "".join(
                f"; did you mean {c!r}?" for c in difflib.get_close_matches(name, known, 1)
            )
            raise Error(f"there is no training option {name!r}{close}")
        on_channels = options.get("features") == "channels"
        if options.get("strategy") == "poses":
            if not on_channels or options.get("depth", 1) not in range(1, 7):
                raise Error("the poses strategy needs channel features, and a depth of 1 to 6")
            warn_of_idle(options, _NOT_FOR_POSES, "on poses layers")
            options = _FOR_POSES | options
        settings = cls(**CHANNEL_DEFAULTS | options if on_channels else options)
        unused = HAAR_ONLY if on_channels else CHANNELS_ONLY
        warn_of_idle(options, unused, f"with {settings.features} features")
        idle = [name for name, users in _ONLY_FOR.items() if settings.strategy not in users]
        if on_channels and settings.strategy == "soft":
            idle += ["min_hit_rate", "max_false_alarm"]
        warn_of_idle(options, set(idle) - set(unused), f"on {settings.strategy} layers")
        if settings.strategy == "soft" and not settings.sparse and not on_channels:
            warn_of_idle(options, ["slack"], "without sparse")
        return settings if settings.strategy == "soft" else replace(settings, sparse=False)

    @property
    def family(self) -> Family:
        assert self.features != "channels"
        return self.features

    def __post_init__(self) -> None:
        check_parameters(self, _ALLOWED)


def variety_for(objects: int) -> dict[str, float]:
    """Channels' defaults for the copies, which vary the more, the fewer objects there are."""
    more = min(max(math.sqrt(_MANY_OBJECTS / objects), 1), 3)
    return {name: round(more * CHANNEL_DEFAULTS[name], 3) for name in _VARIED}


_MANY_OBJECTS = 150
_VARIED = ("rotation", "stretch", "lighting")
HAAR_ONLY = ("compact", "haste", "slack", "sparse", "layer_positives")
CHANNELS_ONLY = ("colour", "held_out", "sharing", "overturned")
CHANNEL_DEFAULTS: dict[str, Any] = {
    "depth": 3, "learning_rate": 0.4, "max_learners": 512, "augment_to": 6000, "negatives": 4000,
    "min_false_rate": 0.0, "max_false_alarm": 0.1, "min_hit_rate": 0.995, "zoom": 0.06,
    "stretch": 0.03, "rotation": 3.0, "lighting": 0.6, "shift": 0.02, "occlusion": 0.15,
}  # fmt: skip
_FOR_POSES: dict[str, Any] = {
    "depth": 5, "learning_rate": 0.12, "max_learners": 400, "augment_to": 30_000,
    "negatives": 30_000, "rotation": 45.0, "stretch": 0.08, "occlusion": 0.2, "held_out": 0.15,
    "lighting": 1.0,
}  # fmt: skip
_NOT_FOR_POSES = ("variant", "min_false_rate", "shift", "zoom", "orientations")
_PARALLEL = ("psl", "bdc", "bdc-modified")
_TO_TARGETS = ("soft", "viola-jones", "mcboost")
_ONLY_FOR = {
    "haste": ("soft",),
    "sparse": ("soft",),
    "slack": ("soft",),
    "drop_trailing": _PARALLEL,
    "views": ("mcboost",),
    "sharing": ("poses",),
    "overturned": ("poses",),
    "learning_rate": ("poses", "soft", "viola-jones", *_PARALLEL),
    "min_hit_rate": _TO_TARGETS,
    "max_learners": ("poses", *_TO_TARGETS),
    "stage_size": _PARALLEL,
    "stages_per_layer": _PARALLEL,
    "base_size": ("bdc", "bdc-modified"),
}
_CHOICES = {
    "strategy": get_args(Strategy),
    "features": get_args(Features),
    "colour": (*FLAG, None),
    "variant": get_args(Variant),
    "sharing": get_args(Sharing),
    "overturned": FLAG,
    "compact": FLAG,
    "mirror": FLAG,
    "sparse": FLAG,
    "fully_labelled": FLAG,
}
_RANGES: dict[str, tuple[float, float]] = {
    "depth": (1, 8), "effort": (0.01, 1000.0), "seed": (0, 2**32 - 1), "stages": (1, 1000),
    "min_false_rate": (0.0, 1.0), "negatives": (20, 1_000_000), "max_false_alarm": (0.0, 0.99),
    "min_hit_rate": (0.5, 1.0), "max_learners": (1, 10_000), "stage_size": (1, 10_000),
    "stages_per_layer": (1, 1000), "base_size": (10, 1_000_000), "drop_trailing": (0, 1000),
    "augment_to": (0, 1_000_000), "rotation": (0.0, 180.0), "shift": (0.0, 0.25),
    "zoom": (0.0, 0.25), "views": (1, 64), "orientations": (1, 256), "haste": (0.0, 100.0),
    "slack": (0.0, 10.0), "learning_rate": (0.01, 1.0), "layer_positives": (10, 1_000_000),
    "stretch": (0.0, 0.25), "lighting": (0.0, 2.0), "occlusion": (0.0, 1.0), "held_out": (0.0, 0.5),
}  # fmt: skip
_ALLOWED: dict[str, Allowed] = {
    **_CHOICES,
    **{name: [Between(*limits)] for name, limits in _RANGES.items()},
}
