"""What a detector's `integer` shape costs on a small core, with no build and no emulator.

Instructions are counts of operations times their prices. `benchmarks/estimate.py` holds the result
against QEMU's count.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from stumpc.compiler.boards import Cost, check_frame, core_named
from stumpc.compiler.emit import pixels_per_hit
from stumpc.compiler.lowering.cells.second_stage import crop_constants, crop_memory
from stumpc.compiler.lowering.cells.tile import Tile, kept_octaves
from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.target import TARGETS
from stumpc.compiler.work import Work, typical_work
from stumpc.errors import Error
from stumpc.model import CellWindow, Haar, Lbp, Model, SecondStage, Trees, View, Window
from stumpc.model.channels import MARGIN
from stumpc.model.graphs import depth
from stumpc.model.rules import graphs
from stumpc.runtime.library import HIT

STACK_BYTES = 3072  # which no detector passes on a 32-bit core
_TARGET = TARGETS["integer"]
_COARSE_SHARE = 0.3  # of the full scan's work, that a scan from coarse to fine typically does

EMULATED = "cortex-m0+", "cortex-m3", "rv32"
# The instructions that one of each operation takes, on each of those cores.
PRICES = {
    "grey read": (12, 8, 9),
    "colour read": (35, 22, 28),
    "pixel": (60, 40, 46),
    "turned pixel": (130, 90, 100),
    "cell": (400, 250, 300),
    "row": (1500, 1000, 1100),
    "window": (120, 80, 90),
    "test": (18, 13, 15),
    "hit": (6000, 2500, 3000),
    "crop test": (20, 14, 16),
    "leaf": (10, 7, 8),
    "block pixel": (70, 50, 55),
    "Haar window": (900, 200, 250),
    "Haar test": (200, 70, 85),
    "LBP window": (150, 100, 110),
    "LBP test": (200, 130, 140),
}

Counts = dict[str, float]


def estimate(
    model: Model,
    frame: tuple[int, int],
    core: str = "cortex-m3",
    work: Work | None = None,
    *,
    colour: bool | None = None,
) -> Cost:
    """Frames are RGB565 if `colour`, and else grey; by default, whichever the model reads."""
    column = EMULATED.index(core_named(core).counted_as)
    counts = operations(model, frame, work, colour)
    instructions = sum(count * PRICES[name][column] for name, count in counts.items())
    return Cost(instructions, _flash(model), _workspace(model, *frame) + STACK_BYTES)


def operations(
    model: Model, frame: tuple[int, int], work: Work | None = None, colour: bool | None = None
) -> Counts:
    """How many of each operation a frame takes."""
    check_frame(frame)
    if isinstance(window := model.input, Window):
        return _haar_operations(model, window, frame, work)
    if not isinstance(window, CellWindow):
        raise Error(f"only a detector has an estimate, and this model reads {window}")
    read = "colour read" if (window.colour if colour is None else colour) else "grey read"
    tile, counts = _tile(model, window), defaultdict(float, {read: float(math.prod(frame))})
    sizes = Counter[tuple[float, float]]()  # windows, by the size of their boxes in the frame
    for scale, view, columns, rows in _levels(model, window, frame):
        sizes[scale * view.box[2], scale * view.box[3]] += columns * rows
        tiles = math.ceil(columns / tile.columns)
        for name, count in _channels(window, columns / tiles, rows, scale, tile, read).items():
            counts[name] += tiles * count
    windows = sizes.total()
    work = work or typical_work(model, windows)
    refiners = [term for view in model.views[:1] for each in view.refiners for term in each.terms]
    counts["window"] = windows * max(sum(len(view.transforms) for view in model.views), 1) ** 0.5
    counts["test"] = windows * work.tests + work.hits * sum(map(depth, refiners))
    counts["leaf"] = work.hits * 4 * len(refiners)
    counts["hit"] = work.hits
    for stage in model.second_stages[:1]:
        _add_second_stage(counts, stage, work, sizes, tile, read)
    return counts


def _tile(model: Model, window: CellWindow) -> Tile:
    crops = [step.window for stage in model.second_stages for step in stage.steps]
    return Tile.of(window, crops, _TARGET)


def _levels(
    model: Model, window: CellWindow, frame: tuple[int, int]
) -> Iterator[tuple[float, View, int, int]]:
    """Each level's scale, a view that is tried there, and the columns and rows of its windows."""
    views = model.views or model.plain_views
    factor, inside = model.policy.scale_factor, 1 - 2 * model.policy.overhang
    finest = min(view.min_scale for view in views)
    scale = factor ** math.ceil(math.log(0.9995 * finest, factor))
    while scale <= 2 * min(frame):
        for view in views:
            spans = [
                side / scale - inside * box for side, box in zip(frame, view.box[2:], strict=True)
            ]
            if 0.9995 * view.min_scale <= scale <= 1.0005 * view.max_scale and min(spans) >= 0:
                yield (
                    scale,
                    view,
                    round(spans[0] / window.cell + 1),
                    round(spans[1] / window.cell + 1),
                )
                break
        scale *= factor


def _channels(
    window: CellWindow, columns: float, rows: float, scale: float, tile: Tile, read: str
) -> Counts:
    """To make the cells of so many windows. Octaves that are not kept are read from the frame."""
    columns, rows = columns + window.columns - 1, rows + window.rows - 1
    height = (rows + 2 * MARGIN) * window.cell + 2
    pixels = ((columns + 2 * MARGIN) * window.cell + 2) * height
    is_kept = scale >= 0.75 * kept_octaves(tile.window)[0]
    return {
        "pixel": pixels,
        "cell": columns * (rows + MARGIN),
        "row": height,
        read: 0 if is_kept else pixels * scale**2,
    }


def _add_second_stage(
    counts: Counts,
    stage: SecondStage,
    work: Work,
    sizes: Counter[tuple[float, float]],
    tile: Tile,
    read: str,
) -> None:
    """Proposals are taken to have the sizes of the windows, in the same shares."""
    if len(work.steps) != len(stage.steps):
        raise Error(f"the work has {len(work.steps)} steps, but the model {len(stage.steps)}")
    for step, done in zip(stage.steps, work.steps, strict=True):
        for (width, height), windows in sizes.items():
            scale = math.sqrt(width * height / math.prod(step.size))
            crop = _channels(step.window, 1, 1, scale, tile, read)
            if not stage.stretched:
                crop["turned pixel"] = crop.pop("pixel")
            for name, count in crop.items():
                counts[name] += count * done.proposals * windows / sizes.total()
        _add_trees(counts, step.classifier, done.proposals * done.trees * (1 + step.mirrored))
        _add_trees(counts, step.regression, done.kept * len(step.regression or ()))
    shape = stage.shape_regression
    _add_trees(counts, shape, work.steps[-1].kept * len(shape or ()))


def _add_trees(counts: Counts, trees: Trees | None, runs: float) -> None:
    if trees is not None:
        counts["crop test"] += runs * trees.depth
        counts["leaf"] += runs * trees.outputs


def _haar_operations(
    model: Model, window: Window, frame: tuple[int, int], work: Work | None
) -> Counts:
    policy, blocks, scale = model.policy, _TARGET.blocks, 1.0
    windows = pixels = 0.0
    while True:
        columns = round(frame[0] / scale) - window.width + 1
        rows = round(frame[1] / scale) - window.height + 1
        if min(columns, rows) < 1:
            break
        step = 2 if policy.sparse or scale < 2 else 1
        windows += math.ceil(columns / step) * math.ceil(rows / step)
        width = columns + math.ceil(columns / blocks.columns) * (
            window.width + 5 * window.opencv_scan
        )
        pixels += width * (rows + math.ceil(rows / blocks.rows) * window.height)
        scale *= policy.scale_factor
    work = work or typical_work(model, windows)
    kind = "LBP" if window.min_deviation is None else "Haar"
    share = _COARSE_SHARE if policy.coarse else 1
    return {
        "block pixel": share * pixels,
        f"{kind} window": share * windows,
        f"{kind} test": share * windows * work.tests,
        "hit": work.hits,
    }


def _flash(model: Model) -> int:
    if isinstance(model.input, Window):
        return 10_000 + _haar_tables(model)
    total = 24_000 if model.second_stages else 15_000
    total += sum(_tree_bytes(depth(graph), 1) for graph in graphs(model.rule))
    for view in model.views:
        own = sum(_tree_bytes(depth(graph), 1) for graph in graphs(view.rule)) if view.rule else 0
        own += sum(_tree_bytes(depth(term), 4) for each in view.refiners for term in each.terms)
        total += own * len(view.transforms)
    stored = (trees for stage in model.second_stages for trees in stage.trees)
    return total + sum(5 * trees.thresholds.size + trees.leaves.size for trees in stored)


def _tree_bytes(levels: int, outputs: int) -> int:
    """A full tree: two taps and a threshold for each node, its leaves, and a share of its round."""
    leaves = 1 << max(levels, 1)
    return 5 * (leaves - 1) + outputs * leaves + 2


def _haar_tables(model: Model) -> int:
    total, features = 0, set()
    for graph in graphs(model.rule):
        total += 2 + 12 * len(graph.nodes) + 4 * len(graph.leaves)
        total += sum(40 for node in graph.nodes if isinstance(node.test.feature, Lbp))
        features |= {node.test.feature for node in graph.nodes}
    return total + sum(6 * len(each.rects) if isinstance(each, Haar) else 6 for each in features)


def _workspace(model: Model, width: int, height: int) -> int:
    """As the header's NAME_WORKSPACE_SIZE."""
    hits = HIT.itemsize * (32 + width * height // pixels_per_hit(model))
    if isinstance(window := model.input, Window):
        features = (node.test.feature for graph in graphs(model.rule) for node in graph.nodes)
        tilted = any(isinstance(each, Haar) and each.tilted for each in features)
        return hits + Layout(window, _TARGET.blocks).scan_bytes(tilted, bool(model.policy.coarse))
    assert isinstance(window, CellWindow)
    views = sum(len(view.transforms) for view in model.views) or 1
    scan = _tile(model, window).scan_bytes(views) + crop_memory(crop_constants(model, False))
    planes = ((width // side + 4) * (height // side + 3) * 4 // 3 for side in kept_octaves(window))
    return hits + scan + sum(planes)
