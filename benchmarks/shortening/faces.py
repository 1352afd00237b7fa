"""Kim and Cipolla's figure 26, and bounded loss, on faces.

    python -m benchmarks.shortening.faces          the figure's table, and a pruned decision tree
    python -m benchmarks.shortening.faces optimum  the exact tree against dynamic programming
    python -m benchmarks.shortening.faces seeds    how often the certified bound holds
    python -m benchmarks.shortening.faces large_trial  max_loss=0.01, certified on FairFace
    python -m benchmarks.shortening.faces cost     time and memory for 200 learners, 100,000 samples

The Caltech faces are parted by source image: 42% train the booster, 40% are for shortening, and
the rest measure the loss. Paths and errors are on MIT+CMU's 511 faces and 57,000 other patches.
"""

import resource
import sys
import time
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

import stumpc
from benchmarks import datasets
from benchmarks.shortening.optimum import shortest_mean_path
from stumpc.compiler.pipeline import interpret
from stumpc.model import Model, rules
from stumpc.model.samples import prepare
from stumpc.trainers import AdaBoost

Array = NDArray[Any]
NEGATIVES, TEST_FACES = 50_128, 511
METHODS = "fast-exit", "exact", "region", "extended-region", "two-fast-exits", "two-stage"
BOUNDS = "max_loss 0.01", "max_loss 0.015", "max_loss 0.02"


class Data:
    def __init__(self) -> None:
        faces = datasets.faces("caltech", copies=4, jitter=1.0)
        sources, source = np.unique(faces.source_ids, return_inverse=True)
        place = np.random.default_rng(0).permutation(len(sources))[source] / len(sources)
        part = np.digitize(place, (0.42, 0.82))
        self.train, self.known, self.held_out = (faces.patches[part == each] for each in range(3))
        self.groups = source[part == 1]
        self.backgrounds = datasets.background_patches(99_000, seed=1)
        self.samples = np.concatenate([self.backgrounds, self.known[:1000]])
        self.samples = np.random.default_rng(0).permutation(self.samples)

    @cached_property
    def test(self) -> Array:
        others = datasets.random_patches(datasets.annotated()[0], 57_000)
        return np.concatenate([datasets.mit_cmu_faces(), others])

    @cached_property
    def training_set(self) -> tuple[Array, Array]:
        """As in the paper, some negatives are random and the others are bootstrapped."""
        random, more = np.split(datasets.background_patches(525_000), [NEGATIVES // 2])
        scores = interpret(self._boost(random, 20)).decision_function(more)
        negatives = np.concatenate([random, more[np.argsort(-scores)[: NEGATIVES // 2]]])
        return self._labelled(negatives)

    @cached_property
    def _booster(self) -> Model:
        return AdaBoost(200).fit(*self.training_set).model_

    def booster(self, size: int) -> Model:
        rule = self._booster.rule
        return replace(self._booster, rule=replace(rule, terms=rule.terms[:size]))

    def shortened(self, model: Model, method: str) -> Model:
        if method.startswith("max_loss"):
            known = {"positives": self.known, "groups": self.groups}
            return stumpc.shorten(model, self.samples[:50_000], max_loss=float(method[9:]), **known)
        samples = self.samples if method == "exact" else self.training_set[0]
        return stumpc.shorten(model, samples, method=method, max_nodes=4000)

    def _labelled(self, negatives: Array) -> tuple[Array, Array]:
        patches = np.concatenate([self.train, negatives])
        return patches, np.arange(len(patches)) < len(self.train)

    def _boost(self, negatives: Array, size: int) -> Model:
        return AdaBoost(size).fit(*self._labelled(negatives)).model_


def accepts(model: Model, patches: Array) -> Array:
    return interpret(model).outcome(patches).accepted


def figure(data: Data, sizes: tuple[int, ...] = (20, 40, 60, 200)) -> None:
    print(f"{'':20}    path  false +  false -    lost  MIT+CMU lost  seconds")
    for size in sizes:
        booster = data.booster(size)
        held_out = data.held_out[accepts(booster, data.held_out)]
        found = accepts(booster, data.test[:TEST_FACES])
        print(f"{size} learners")
        for method in ("boosting", *METHODS, *BOUNDS):
            start = time.perf_counter()
            model = booster if method == "boosting" else data.shortened(booster, method)
            seconds = time.perf_counter() - start
            accepted, _, path = interpret(model).outcome(data.test)
            faces, others = np.split(accepted, [TEST_FACES])
            print(
                f"  {method:18}{path.mean():8.2f}{others.sum():9}{(~faces).sum():9}"
                f"{1 - accepts(model, held_out).mean():8.2%}{1 - faces[found].mean():14.2%}"
                f"{seconds:9.1f}",
                flush=True,
            )


def pruned(data: Data) -> None:
    """An ordinary tree, grown on the true labels and the 200 learners' features, and pruned."""
    booster, (patches, labels) = data.booster(200), data.training_set
    features = list(dict.fromkeys(test.feature for test in rules.tests(booster.rule)))
    train, test = prepare(booster.input, patches), prepare(booster.input, data.test)
    seen, unseen = (np.array(list(map(samples.value, features))).T for samples in (train, test))
    tree = DecisionTreeClassifier(criterion="entropy", ccp_alpha=1e-4, random_state=0)
    faces, others = np.split(tree.fit(seen, labels).predict(unseen) & test.usable, [TEST_FACES])
    path = (tree.decision_path(unseen).sum(1).A1 - 1) * test.usable
    print(f"{'pruned tree':20}{path.mean():8.2f}{others.sum():9}{(~faces).sum():9}")


def optimum(data: Data) -> None:
    for size in (12, 13, 14):
        booster = data.booster(size)
        path = interpret(stumpc.shorten(booster, data.samples)).path_lengths(data.test).mean()
        best = shortest_mean_path(booster, data.test)
        print(f"{size} learners: exact {path:.3f}, optimum {best:.3f}, {path / best - 1:.1%} more")


def seeds(data: Data) -> None:
    """The faces outside training are the population, so that the true loss can be counted."""
    booster, faces = data.booster(20), np.concatenate([data.known, data.held_out])
    population, losses = faces[accepts(booster, faces)], []
    for seed in range(20):
        drawn = population[np.random.default_rng(seed).integers(len(population), size=1000)]
        options = {"max_loss": 0.01, "positives": drawn, "random_state": seed}
        short = stumpc.shorten(booster, data.backgrounds[:4000], method="fast-exit", **options)
        losses.append(1 - accepts(short, population).mean())
    held = sum(loss <= short.notes["certified_loss"] for loss in losses)
    print(f"certified {short.notes['certified_loss']:.2%}: held for {held} of 20 seeds")
    print("losses:", *(f"{loss:.2%}" for loss in sorted(losses)))


def large_trial(data: Data, sizes: tuple[int, ...] = (20, 40, 60, 200)) -> None:
    """FairFace's 18,000 faces let the trial spend most of its bound; its test part is unseen."""
    known, unseen = (datasets.faces(part).patches for part in ("train", "test"))
    for size in sizes:
        booster = data.booster(size)
        short = stumpc.shorten(booster, data.samples[:50_000], max_loss=0.01, positives=known)
        lost = 1 - accepts(short, unseen[accepts(booster, unseen)]).mean()
        path = interpret(short).path_lengths(data.test).mean()
        print(f"{size} learners: path {path:.2f}, {lost:.2%} lost ({short.notes['loss_trial']})")


def cost(data: Data) -> None:
    booster = data.booster(200)
    samples = np.concatenate([data.backgrounds[:90_000], data.known[:10_000]])
    for options in ({}, {"max_loss": 0.01}):
        start = time.perf_counter()
        stumpc.shorten(booster, samples, **options)
        print(f"{options or 'exact'}: {time.perf_counter() - start:.1f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak memory, training included: {peak / 1e6:.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (figure, pruned, optimum, seeds, large_trial, cost)}
    shared = Data()
    for name in sys.argv[1:] or ["figure", "pruned"]:
        parts[name](shared)
