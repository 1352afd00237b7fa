"""Everything that shapes a trained cascade, apart from its data."""

import difflib
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, get_args

from stumpc.errors import Error, require
from stumpc.model.limits import MAX_CROP_TREE_DEPTH
from stumpc.trainers.parameters import FLAG, Allowed, Between, check_parameters, warn_of_idle

Strategy = Literal["soft", "viola-jones", "psl", "bdc", "bdc-modified", "mcboost", "poses"]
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
    colour: bool | None = None  # channels: by default, if the images have any
    held_out: float = 0.15  # channels: the share of the images that are kept for validation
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

    overturned: bool = False  # poses: objects on their sides or upside down are negatives

    stage_size: int = 10  # PSL, BDC: learners in one stage
    stages_per_layer: int = 50  # PSL, BDC
    base_size: int = 2000  # BDC: positives that one stage trains on
    drop_trailing: int = 0  # PSL, BDC: stages to take off each layer of the result

    augment_to: int = 30_000  # add varied copies until there are this many positives
    mirror: bool | None = True  # channels: by default, the classes that it does no harm
    turn: bool | None = None  # channels: by quarter turns; by default, if that does better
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
        is_poses = options.get("strategy") == "poses"
        require(on_channels or not is_poses, "the poses strategy needs channel features")
        defaults = (CHANNEL_DEFAULTS if on_channels else {}) | (_FOR_POSES if is_poses else {})
        settings = cls(**defaults | options)
        for name, most in MOST_ON_CHANNELS.items() if on_channels else ():
            require(getattr(settings, name) <= most, f"on channels {name} is at most {most:,}")
        unused = HAAR_ONLY if on_channels else CHANNELS_ONLY
        warn_of_idle(options, unused, f"with {settings.features} features")
        idle = [name for name, users in _ONLY_FOR.items() if settings.strategy not in users]
        if on_channels:
            idle = [name for name in idle if name not in ("max_learners", "learning_rate")]
        if on_channels and settings.strategy in ("soft", "poses"):
            idle += ["min_hit_rate", "max_false_alarm", "min_false_rate", "variant"]
        warn_of_idle(options, set(idle) - set(unused), f"on {settings.strategy} layers")
        if settings.strategy == "soft" and not settings.sparse and not on_channels:
            warn_of_idle(options, ["slack"], "without sparse")
        if settings.mirror is None and not on_channels:
            settings = replace(settings, mirror=True)
        if is_poses:
            settings = replace(settings, turn=False)
        return settings if settings.strategy == "soft" else replace(settings, sparse=False)

    @property
    def family(self) -> Family:
        assert self.features != "channels"
        return self.features

    def __post_init__(self) -> None:
        check_parameters(self, _ALLOWED)


HAAR_ONLY = ("compact", "haste", "slack", "sparse", "layer_positives", "shift", "orientations")
CHANNELS_ONLY = ("colour", "held_out", "overturned", "turn")
CHANNEL_DEFAULTS: dict[str, Any] = {
    "depth": 6,
    "learning_rate": 0.1,
    "max_learners": 2000,
    "augment_to": 45_000,
    "negatives": 100_000,
    "min_false_rate": 0.0,
    "max_false_alarm": 0.3,
    "min_hit_rate": 0.98,
    "mirror": None,
    "rotation": 12.0,
    "zoom": 0.25,
    "stretch": 0.08,
}
# More trees would not fit a second stage. A wider search takes gigabytes, and only repeats tests.
MOST_ON_CHANNELS = {"depth": MAX_CROP_TREE_DEPTH, "max_learners": 7500, "effort": 32}
_FOR_POSES: dict[str, Any] = {"rotation": 45.0, "occlusion": 0.2}
_PARALLEL = ("psl", "bdc", "bdc-modified")
_TO_TARGETS = ("soft", "viola-jones", "mcboost")
_ONLY_FOR = {
    "haste": ("soft",),
    "sparse": ("soft",),
    "slack": ("soft",),
    "drop_trailing": _PARALLEL,
    "views": ("mcboost",),
    "overturned": ("poses",),
    "turn": ("soft", "viola-jones", "mcboost", *_PARALLEL),
    "learning_rate": ("soft", "viola-jones", *_PARALLEL),
    "min_hit_rate": _TO_TARGETS,
    "max_learners": _TO_TARGETS,
    "stage_size": _PARALLEL,
    "stages_per_layer": _PARALLEL,
    "base_size": ("bdc", "bdc-modified"),
}
_CHOICES: dict[str, Allowed] = {
    "strategy": get_args(Strategy),
    "features": get_args(Features),
    "variant": get_args(Variant),
    **dict.fromkeys(("colour", "mirror", "turn"), (*FLAG, None)),
    **dict.fromkeys(("overturned", "compact", "sparse", "fully_labelled"), FLAG),
}
_RANGES: dict[str, tuple[float, float]] = {
    "depth": (1, 8), "effort": (0.01, 1000.0), "seed": (0, 2**32 - 1), "stages": (1, 1000),
    "min_false_rate": (0.0, 1.0), "negatives": (20, 1_000_000), "max_false_alarm": (0.0, 0.99),
    "min_hit_rate": (0.5, 1.0), "max_learners": (1, 10_000), "stage_size": (1, 10_000),
    "stages_per_layer": (1, 1000), "base_size": (10, 1_000_000), "drop_trailing": (0, 1000),
    "augment_to": (0, 1_000_000), "rotation": (0.0, 180.0), "shift": (0.0, 0.25),
    "zoom": (0.0, 0.5), "views": (1, 64), "orientations": (1, 256), "haste": (0.0, 100.0),
    "slack": (0.0, 10.0), "learning_rate": (0.01, 1.0), "layer_positives": (10, 1_000_000),
    "stretch": (0.0, 0.25), "lighting": (0.0, 2.0), "occlusion": (0.0, 1.0), "held_out": (0.0, 0.5),
}  # fmt: skip
_ALLOWED = _CHOICES | {name: [Between(*limits)] for name, limits in _RANGES.items()}
