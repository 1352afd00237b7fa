"""The steps of one round. Each takes a model and gives a better one."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count

import numpy as np

from stumpc.compiler.pipeline import interpret
from stumpc.errors import Error
from stumpc.model import CellWindow, Model, Rule, Sum, View
from stumpc.model.rules import graphs
from stumpc.trainers.channels import forest
from stumpc.trainers.channels.materials import Materials, share_of_work
from stumpc.trainers.channels.mining import Mined, Miner, places_to_mine
from stumpc.trainers.channels.scenes import Scene
from stumpc.trainers.channels.trees import CellSearch, CellTable, CellTrees
from stumpc.trainers.job import Job
from stumpc.trainers.stages import LayerContext, Survivors
from stumpc.trainers.strategies import GROWERS
from stumpc.trainers.weak.kernels import Array

_GATE_TREES = 12
_MINED_PIXELS = 50e6  # in a round
_RIVALS = 0.5  # times them, in objects of other classes
_STOCK = 2.5  # times the negatives of one round


@dataclass
class Learner:
    job: Job
    materials: Materials
    number: int
    was_hurried: bool = False  # the time budget has cut a step short

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.job.settings.seed, self.number])

    def with_gate(self, model: Model) -> Model:
        """The first tests, which tell the objects of all views from random windows."""
        positives = np.concatenate([copies.close for copies in self.materials.copies])
        positives = _some(
            positives[:, : _window(model).shape[0]], 2 * self.job.settings.negatives, self._rng
        )
        negatives = self.mine(
            model, self.materials.scenes.training, self.job.settings.negatives / self._wanted
        ).cells[0]
        if not len(negatives):
            raise Error("there are no negatives: no image has room for a window beside its objects")
        window = _window(model)
        search = self._search(window, model.views, self._rng, *_labelled(positives, negatives))
        return replace(model, rule=forest.gate(search, self.job.settings, _GATE_TREES))

    def mine(self, model: Model, scenes: Sequence[Scene], share: float = 1) -> Mined:
        settings, window = self.job.settings, _window(model)
        bare = replace(model, views=tuple(replace(view, refiners=()) for view in model.views))
        labels = tuple(str(view.label) for view in model.views) if model.rule != Sum(()) else ()
        least = min(view.min_scale for view in model.views)
        seed = settings.seed, self.number, len(labels)
        miner = Miner(interpret(bare), window.colour, labels, least, seed)
        pixels = share * _MINED_PIXELS * min(least * window.cell / 4, 1) ** 2
        places = places_to_mine(scenes, settings.orientations, pixels, self._rng)
        hurry = self._hurry(0.4)

        def go_on(found: int) -> bool:
            self._report(f"{found:,} negatives mined")
            return not (hurry() and found)

        if not places:
            return Mined([np.empty((0, *window.shape), np.uint8)] * len(labels), 0, 0)
        return miner.mine(self.job.workers, places, math.ceil(share * self._wanted), go_on)

    def restocked(self, model: Model, stocks: list[Array], mined: list[Array]) -> list[Array]:
        """The new negatives, and as many old ones as there is room for."""
        fresh = mined * len(stocks) if len(mined) < len(stocks) else mined
        kept = []
        for view, old, new in zip(model.views, stocks, fresh, strict=True):
            if self.job.settings.strategy != "soft" and view.rule is not None:
                old = old[_scores(model, view.rule, old) >= 0]
            kept.append(
                np.concatenate([new, _some(old, _STOCK * self._wanted - len(new), self._rng)])
            )
        return kept

    def boosted(self, model: Model, stocks: list[Array], length: int | None) -> Model:
        """Each view gets one more layer or, if soft, a new sum: by default as long as its last."""
        settings, window = self.job.settings, _window(model)

        def learn(index: int, view: View, rng: np.random.Generator) -> View:
            yes = self.materials.copies[index].close[:, : window.shape[0]]
            no = self._with_rivals(stocks[index][:, : window.shape[0]], view, rng)
            if not (len(yes) and len(no)):
                return replace(view, rule=view.rule or model.rule)
            search = partial(self._search, window, [view], rng)
            if settings.strategy == "soft":
                trees = length or len(graphs(view.rule or model.rule))
                turns = math.ceil((len(stocks) - index) / self.job.workers.threads)
                rule = forest.soft_sum(
                    search(*_labelled(yes, no)), settings, trees, self._hurry(0.7 / turns)
                )
                return replace(view, rule=rule)
            so_far = view.rule or Sum(())
            yes = yes[_scores(model, so_far, yes) >= 0]
            passing = (Survivors(cells, np.zeros(len(cells))) for cells in (yes, no))
            context = LayerContext(window, settings, rng, search)
            return replace(view, rule=GROWERS[settings.strategy](context, so_far, *passing))

        return self._each_view(model, learn, "boosting")

    def with_refiners(self, model: Model, length: int) -> Model:
        window = _window(model)

        def learn(index: int, view: View, rng: np.random.Generator) -> View:
            _, loose, corrections = self.materials.copies[index]
            if not len(loose):
                return view
            region = self.materials.layout.region([view], window.colour)
            trees = CellTrees(CellTable(loose[:, : window.shape[0]]), region, rng, self._effort)
            return replace(view, refiners=(forest.box_regression(trees, corrections, length),))

        return self._each_view(model, learn, "learning to correct boxes")

    def held_out_errors(self, models: Sequence[Model], negatives: list[Array]) -> list[float]:
        """For each model, how often a negative outscores a held-out positive of the same view.

        This rests on thousands of windows, so it is steadier than average precision.
        """
        errors = np.zeros(len(models))
        for index, (copies, no) in enumerate(
            zip(self.materials.held_out_copies, negatives, strict=True)
        ):
            for place, model in enumerate(models):
                rule = model.views[index].rule
                if isinstance(rule, Sum) and len(copies.close) and len(no):
                    whole, channels = (
                        replace(rule, floors=(), threshold=-1024.0),
                        _window(model).shape[0],
                    )
                    cells = np.concatenate([copies.close, no])[:, :channels]
                    right, wrong = np.split(_scores(model, whole, cells), [len(copies.close)])
                    errors[place] += np.mean(
                        np.sqrt(1 - np.searchsorted(np.sort(wrong), right) / len(no))
                    )
        return list(errors.tolist())

    def rates(self, model: Model, stocks: list[Array]) -> tuple[float, float]:
        """The shares of some training positives and negatives that their views accept."""
        passing: tuple[list[Array], list[Array]] = [], []
        for view, copies, stock in zip(model.views, self.materials.copies, stocks, strict=True):
            yes, no = (
                own[:: len(own) // 300 + 1, : stock.shape[1]] for own in (copies.close, stock)
            )
            accepted = _scores(model, view.rule or Sum(()), np.concatenate([yes, no])) >= 0
            passing[0].append(accepted[: len(yes)])
            passing[1].append(accepted[len(yes) :])
        return float(np.concatenate(passing[0]).mean()), float(np.concatenate(passing[1]).mean())

    @property
    def _wanted(self) -> int:
        return math.ceil(self.job.settings.negatives * share_of_work(len(self.materials.copies)))

    @property
    def _effort(self) -> float:
        return self.job.settings.effort * share_of_work(len(self.materials.copies))

    def _each_view(
        self, model: Model, learn: Callable[[int, View, np.random.Generator], View], doing: str
    ) -> Model:
        self._report(doing)
        tasks = zip(count(), model.views, self._rng.spawn(len(model.views)))
        return replace(model, views=tuple(self.job.threads.map(lambda task: learn(*task), tasks)))

    def _with_rivals(self, negatives: Array, view: View, rng: np.random.Generator) -> Array:
        """The objects of other classes are the negatives that matter most, and need no mining."""
        views = zip(self.materials.layout.views, self.materials.copies, strict=True)
        rivals = [copies.close for other, copies in views if other.label != view.label]
        if self.job.settings.strategy != "soft" or not rivals:
            return negatives
        each = _RIVALS * self._wanted / len(rivals)
        drawn = (_some(cells, each, rng)[:, : negatives.shape[1]] for cells in rivals)
        return np.concatenate([negatives, *drawn])

    def _search(
        self, window: CellWindow, views: Sequence[View], rng: np.random.Generator, cells: Array,
        positive: Array,
    ) -> CellSearch:  # fmt: skip
        region = self.materials.layout.region(views, window.colour)
        return CellSearch(CellTable(cells), region, rng, self._effort, positive=positive)

    def _hurry(self, share: float) -> Callable[[], bool]:
        """Says when this share of the time that is now left has gone."""
        end = time.monotonic() + share * self.job.seconds_left()

        def is_late() -> bool:
            self.was_hurried |= (late := time.monotonic() > end)
            return late

        return is_late

    def _report(self, doing: str) -> None:
        self.job.report(f"layer {self.number}: {doing}", self.number - 1, max(self.number, 5))


def _window(model: Model) -> CellWindow:
    assert isinstance(model.input, CellWindow)
    return model.input


def _some(cells: Array, most: float, rng: np.random.Generator) -> Array:
    return cells[np.sort(rng.permutation(len(cells))[: max(int(most), 0)])]


def _labelled(yes: Array, no: Array) -> tuple[Array, Array]:
    return np.concatenate([yes, no]), np.arange(len(yes) + len(no)) < len(yes)


def _scores(model: Model, rule: Rule, cells: Array) -> Array:
    view = replace(model.views[0], rule=None, refiners=())
    return interpret(replace(model, rule=rule, views=(view,))).decision_function(cells)
