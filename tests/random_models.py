"""Seeded random models and inputs that cover every node of the IR, for property tests.

    model = random_model(rng, input="window", features=("haar", "lbp"), rules=("all",))
    samples = random_samples(rng, model, 500)

Thresholds are values that the features and sums really take, so both answers and ties occur.
"""

import math
from dataclasses import replace

import numpy as np

from stumpc.model import (
    All,
    Any,
    Column,
    Columns,
    Dct,
    Graph,
    Haar,
    InSet,
    Lbp,
    Less,
    Model,
    Node,
    NoisyOr,
    OpenEnd,
    PixelPatch,
    Prefilter,
    Rect,
    ScanPolicy,
    Sum,
    SuperTree,
    Threshold,
    Window,
    reference,
)  # fmt: skip
from stumpc.model.rules import tests as tests_of
from stumpc.model.samples import prepare
from stumpc.model.validate import validate

FEATURES = ("haar", "tilted", "lbp", "column", "category")
RULES = ("sum", "soft", "all", "any", "noisy-or", "super-tree", "prefilter")
GRAPHS = ("stump", "tree", "dag", "constant")
_PROBES = 192


def random_model(
    rng, input=None, features=FEATURES, rules=RULES, graphs=GRAPHS, terms=6, policy=None
):
    """A valid model whose outermost rule is one of `rules`, with sums of up to `terms` graphs.

    `input` is a Window, Columns, "window", "columns", or None for any that suits `features`.
    Rules inside a rule are plain sums or others of `rules`.
    """
    on_windows = [kind for kind in features if kind in FEATURES[:3]]
    on_columns = [kind for kind in features if kind in FEATURES[3:]]
    if input is None:
        input = _pick(rng, ["window"] * len(on_windows) + ["columns"] * len(on_columns))
    if input == "window":
        input = random_window(rng, normalised=on_windows != ["lbp"])
        sparse = (input.width + input.height) % 3 == 0
        policy = policy or ScanPolicy(sparse=sparse, weighted_votes=sparse)
    elif input == "columns":
        input = Columns(int(rng.integers(1, 12)), precision=_pick(rng, ("float32", "float64")))
    kinds = on_windows if isinstance(input, Window) else on_columns
    if isinstance(input, Window) and input.min_deviation is None:
        kinds = ["lbp"]
    rule = _Builder(rng, input, kinds, rules, graphs, terms).rule(_pick(rng, rules), depth=2)
    output = Threshold(_pick(rng, ((0, 1), (-1, 1), ("no", "yes"))), _pick(rng, (1.0, 2.0)))
    return validate(Model(input, rule, output, "random", policy=policy or ScanPolicy()))


def random_segmenter(rng, window, rules=RULES, graphs=GRAPHS, terms=6):
    """A valid model of DCT features on a colour window."""
    rule = _Builder(rng, window, ["dct"], rules, graphs, terms).rule(_pick(rng, rules), depth=2)
    return validate(Model(window, rule, name="random"))


def random_colour_image(rng, height, width):
    return np.stack([random_image(rng, height, width) for _ in range(3)], axis=-1)


def random_window(rng, normalised=True):
    width, height = map(int, rng.integers(*_pick(rng, ((3, 9), (9, 33), (9, 33), (30, 72))), 2))
    deviation = _pick(rng, (10.0, 10.0, 1.0, 25.5)) if normalised else None
    return Window(width, height, deviation, opencv_scan=bool(rng.integers(2)))


def random_samples(rng, model, n):
    """`n` patches or rows. Many rows have values at, or next to, the model's thresholds."""
    samples = _inputs(rng, model.input, n)
    if isinstance(model.input, Columns):
        for test in tests_of(model.rule):
            if isinstance(test, Less) and n:
                with np.errstate(over="ignore"):
                    at = samples.dtype.type(test.threshold)
                    near = [at, np.nextafter(at, -np.inf), np.nextafter(at, np.inf)]
                samples[rng.integers(n, size=3), test.feature.index] = near
    return samples


def random_image(rng, height, width):
    """A grey image with noise, blocks, black and white, and flat parts."""
    image = np.empty((height, width), np.uint8)
    for top in range(0, height, 48):
        for left in range(0, width, 48):
            tile = image[top : top + 48, left : left + 48]
            tile[:] = _patch(rng, *tile.shape)
    return image


def _inputs(rng, source, n):
    if isinstance(source, PixelPatch):
        return np.stack(
            [_inputs(rng, Window(source.width, source.height), n) for _ in range(3)], axis=-1
        )
    if isinstance(source, Window):
        # The same few patches come up in every draw, and so tie with thresholds drawn from them.
        common = np.random.default_rng(0)
        shape = source.height, source.width
        patches = [_patch(rng if index % 4 else common, *shape) for index in range(n)]
        return np.array(patches, np.uint8).reshape(n, *shape)
    shape = n, source.count
    odd = [np.nan, np.inf, -np.inf, 0.0, -0.0, -0.5, 1e-40, 65535.0, 65536.0, 3e9, -3e9, 1e30]
    choices = rng.normal(0, 3, shape), rng.integers(-1, 70, shape), rng.choice(odd, shape)
    return np.choose(rng.choice(3, shape, p=(0.5, 0.4, 0.1)), choices).astype(source.precision)


def _patch(rng, height, width):
    block = _pick(rng, (1, 1, 2, 5, 16))
    coarse = rng.integers(0, 256, (height // block + 1, width // block + 1))
    blocks = coarse.repeat(block, 0).repeat(block, 1)[:height, :width]
    match rng.integers(12):
        case 0:
            return np.full_like(blocks, _pick(rng, (0, 128, 255)))
        case 1:  # a deviation close to 10
            return 100 + blocks * 35 // 256
        case 2 | 3:  # the largest sums and differences
            return 255 * (blocks > _pick(rng, (16, 128)))
    return blocks


def _pick(rng, options):
    return options[rng.integers(len(options))]


class _Builder:
    def __init__(self, rng, source, features, rules, graphs, terms):
        self.rng, self.source, self.terms = rng, source, terms
        self.features, self.rules, self.graphs = features, rules, graphs
        self.probes = prepare(source, _inputs(rng, source, _PROBES))
        self.made = []

    def pick(self, options):
        return _pick(self.rng, options)

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def rule(self, kind, depth, passing=0.5):
        """A rule that accepts roughly the share `passing` of inputs."""
        count = self.between(1, 4)
        inner = ("sum", *self.rules) if depth else ("sum",)
        match kind:
            case "sum" | "soft":
                return self.sum(passing, soft=kind == "soft")
            case "all" | "any":
                each = passing ** (1 / count) if kind == "all" else 1 - (1 - passing) ** (1 / count)
                parts = (self.rule(self.pick(inner), depth - 1, each) for _ in range(count))
                return (All if kind == "all" else Any)(tuple(parts))
            case "noisy-or":
                rule = NoisyOr(tuple(self.sum(0.3) for _ in range(count)))
                # No tie here: exp and log differ in their last bit between libraries.
                return replace(rule, threshold=self.cut(rule, passing) - 1e-3 * math.pi)
            case "super-tree":
                return self.super_tree(self.sum(passing))
            case "prefilter":
                trace = self.sum(0.9, soft=True)
                ceilings = self.pick(((), self.bounds(trace, 0.1, math.inf)))
                return Prefilter(self.rule(self.pick(inner), depth - 1, passing), trace, ceilings)
        raise ValueError(kind)

    def sum(self, passing, soft=False):
        leaves = self.pick(("quarters", "float32", "float64"))
        terms = tuple(self.graph(leaves) for _ in range(self.between(1, self.terms)))
        bias = self.pick((0.0, *self.values(leaves, 1)))
        rule = Sum(terms, 0.0, bias, (), self.pick(("float64", "float64", "float32")))
        floors = self.bounds(rule, 0.9, -math.inf) if soft else ()
        return replace(rule, threshold=self.cut(rule, passing), floors=floors)

    def bounds(self, rule, passing, never):
        plain = replace(rule, threshold=0.0, floors=())
        starts = (replace(plain, terms=rule.terms[: i + 1]) for i in range(len(rule.terms)))
        return tuple(self.cut(start, passing) if self.between(0, 3) else never for start in starts)

    def cut(self, rule, passing):
        """A score that some probe gets exactly, and that about `passing` of them reach."""
        scores = np.sort(reference.run(rule, self.probes).score[self.probes.usable])
        if not len(scores):
            return 0.0
        cut, higher = scores[int((1 - passing) * len(scores))], scores[scores > scores[0]]
        return float(higher[0] if cut == scores[0] and len(higher) and passing < 0.8 else cut)

    def super_tree(self, original):
        """Fast exit, at times behind a tree that settles the first term of the tail."""
        tail = tuple(sorted(original.terms, key=lambda term: min(term.leaves) - max(term.leaves)))
        if self.between(0, 1):
            return SuperTree(original, Graph((), (OpenEnd(original.bias),)), tail)
        rule = SuperTree(original, Graph((), (True,)), tail)
        ends = []
        for leaf in tail[0].leaves:
            end = OpenEnd(original.bias + leaf, frozenset({0}))
            low, high = (total - original.threshold for total in rule.reach(end))
            ends.append(low > 0 if low > original.rounding or high < -original.rounding else end)
        return replace(rule, tree=Graph(tail[0].nodes, tuple(ends)))

    def graph(self, leaves):
        kind = self.pick(self.graphs + ("stump",) * 2 * ("stump" in self.graphs))
        count = {"constant": 0, "stump": 1}.get(kind, self.between(2, 9))
        children = [[None, None] for _ in range(count)]
        free = [(0, 0), (0, 1)][: 2 * count]
        for index in range(1, count):
            parent, side = free.pop(self.rng.integers(len(free)))
            children[parent][side] = index
            free += [(index, 0), (index, 1)]
        used = 0
        for parent, side in self.rng.permutation(free).tolist():
            if kind == "dag" and parent + 1 < count and self.between(0, 1):
                children[parent][side] = self.between(parent + 1, count - 1)
            elif kind == "dag" and used > 1 and not self.between(0, 3):
                children[parent][side] = ~self.between(0, used - 1)
            else:
                children[parent][side], used = ~used, used + 1
        nodes = tuple(Node(self.test(), yes, no) for yes, no in children)
        return Graph(nodes, self.values(leaves, max(used, 1)))

    def values(self, kind, count):
        if kind == "quarters":
            return tuple((self.rng.integers(-6, 7, count) / 4).tolist())
        return tuple(self.rng.normal(size=count).astype(kind).tolist())

    def test(self):
        """A new test, or now and then an earlier one, or an earlier one's feature."""
        if self.made and not self.between(0, 7):
            test = self.pick(self.made)
            return self.less(test.feature) if isinstance(test, Less) and self.flip() else test
        match self.pick(self.features):
            case "haar" | "tilted" as kind:
                test = self.less(self.haar(kind == "tilted"))
            case "dct":
                u, v = self.side(self.source.width) - 1, self.side(self.source.height) - 1
                test = self.less(Dct(self.between(0, 2), u, v))
            case "lbp":
                test = InSet(self.lbp(), self.members(256))
            case "column":
                test = self.less(self.column())
            case "category":
                members = self.members(self.pick((4, 32, 70))) | self.pick((set(), set(), {65535}))
                test = InSet(self.column(), members, self.flip())
        self.made.append(test)
        return test

    def flip(self):
        return bool(self.between(0, 1))

    def members(self, count):
        share = self.pick((0.0, 1.0, 0.1, *[0.5] * 12))
        return frozenset(np.flatnonzero(self.rng.random(count) < share).tolist())

    def less(self, feature):
        values = self.probes.value(feature)
        value = self.pick(values[~np.isnan(values)])
        nudged = np.nextafter(value, np.inf), math.nextafter(value, math.inf)
        threshold = self.pick((*[value] * 10, *nudged * 3, 0.0, math.inf, -math.inf))
        return Less(feature, float(threshold), isinstance(feature, Column) and self.flip())

    def column(self):
        return Column(self.between(0, self.source.count - 1))

    def lbp(self):
        width, height = self.side(self.source.width // 3), self.side(self.source.height // 3)
        x = self.between(0, self.source.width - 3 * width)
        return Lbp(x, self.between(0, self.source.height - 3 * height), width, height)

    def side(self, most):
        return self.pick((most, self.between(1, most), self.between(1, min(most, 6))))

    def haar(self, tilted):
        """Balanced like OpenCV's features, or any rectangles with whole or fractional weights."""
        style = self.pick(("balanced", "balanced", "whole", "fractional"))
        whole = self.rect(tilted, -1.0)
        if style == "balanced" and whole.width > 1:
            width = whole.width // 2
            whole = whole._replace(width=2 * width)
            return Haar((whole, whole._replace(width=width, weight=2.0)), tilted)
        count = self.between(1, 3)
        weights = self.rng.choice((-9.0, -2.0, -1.0, 1.0, 2.0, 3.0, 9.0), count).tolist()
        weights = self.values("float32", count) if style == "fractional" else weights
        return Haar(tuple(self.rect(tilted, weight) for weight in weights), tilted)

    def rect(self, tilted, weight):
        across, down = self.source.width, self.source.height
        if not tilted:
            w, h = self.side(across), self.side(down)
            return Rect(self.between(0, across - w), self.between(0, down - h), w, h, weight)
        w = self.side(min(across, down) - 1)
        h = self.side(min(across, down) - w)
        return Rect(self.between(h, across - w), self.between(0, down - w - h), w, h, weight)
