"""The vector filter rejects nearly all that the model does, and nothing else."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler.lowering.vector.filter import Filter
from stumpc.compiler.pipeline import generate, interpret
from stumpc.compiler.toolchain import usable_isas
from stumpc.model import All, Any, Graph, InSet, Lbp, Model, Node, ScanPolicy, Sum, Window
from tests.compiler.exports import face_model, frame, needs, run
from tests.random_models import random_image
from tests.reference_scan import reference_hits

COUNTER = """
#include <stdio.h>
int main(void)
{
    static uint8_t pixels[240 * 320];
    static char workspace[1 << 24];
    const d_image image = {pixels, 320, 240, 320};
    size_t count = fread(pixels, 1, sizeof pixels, fopen("pixels", "rb"));
    d_detect(&image, NULL, workspace, sizeof workspace, NULL, 0, &count);
    printf("%d", survivors);
    return 0;
}
"""


def deep_lbp_trees(stages, nodes=24):
    """Each stage is one tree, which leans to one side as trained ones do."""
    rng, rules = np.random.default_rng(0), []
    for _ in range(stages):
        children, free = np.zeros((nodes, 2), int), [(0, 0), (0, 1)]
        for index in range(1, nodes):
            children[free.pop(rng.integers(len(free)))] = index
            free += [(index, 0), (index, 1)]
        for leaf, place in enumerate(free):
            children[place] = ~leaf
        cells = (rng.integers(1, 5, 2).tolist() for _ in range(nodes))
        features = (Lbp(*rng.integers(0, 7, 2).tolist(), *cell) for cell in cells)
        tests = (InSet(f, frozenset(rng.choice(256, 80).tolist())) for f in features)
        made = tuple(Node(test, *pair) for test, pair in zip(tests, children.tolist(), strict=True))
        rules.append(Sum((Graph(made, tuple(rng.choice([-1.0, 1.0, 2.0], nodes + 1).tolist())),)))
    return Model(Window(19, 18, None, opencv_scan=True), All(tuple(rules)))


def either_face(stock):
    face = stumpc.read("face-frontal")
    return replace(face, rule=Any((face.rule, face.rule)))


def count_survivors(model, folder):
    """Of the filter, in the exported C: the windows that come to the exact check."""
    needs("cc")
    source = stumpc.export(model, folder, name="d")[0].read_text()
    check = r"static void check_survivor\([^)]*\)\n\{"
    counting, found = re.subn(check, r"static int survivors;\n\g<0> survivors++;", source)
    assert found == 1
    (folder / "count.c").write_text(counting + COUNTER)
    frame().tofile(folder / "pixels")
    run(folder, "cc", "count.c", "-lm")
    return int(run(folder, "./a.out"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "make_model",
    [face_model, either_face, lambda _: deep_lbp_trees(12)],
    ids=["haar", "any", "lbp"],
)
def test_few_windows_but_the_hits_survive(make_model, stock, tmp_path):
    model = make_model(stock)
    model = replace(model, input=replace(model.input, opencv_scan=False))  # so that none is skipped
    scan = interpret(model).scan(frame())
    hits, survivors = len(scan.hits), count_survivors(model, tmp_path)
    assert 5 <= hits <= survivors <= 1.3 * hits + 10 < scan.windows / 20


@pytest.mark.parametrize("isa", usable_isas()[:-1])
def test_deep_trees_behind_their_crowns(isa):
    model = deep_lbp_trees(4)
    (chain,) = Filter(model.rule, model.input, 1, interpreted=False).chains
    assert chain[0].is_crown and chain[0].in_head and chain[-1].walks_alone
    image = random_image(np.random.default_rng(1), 90, 150)
    places, _ = reference_hits(model, image, 1.5)
    hits = stumpc.compile(model, isa=isa).scan(image, 1.5).hits
    assert len(places) > 100 and hits[["level", "row", "column"]].tolist() == places


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("width", [65, 66, 129, 130, 400])
def test_every_way_of_resizing_up_to_the_last_column(width, sparse):
    model = replace(deep_lbp_trees(1), input=Window(19, 18, None), policy=ScanPolicy(sparse=sparse))
    image = np.random.default_rng(width).integers(0, 256, (170, width), np.uint8)
    places, _ = reference_hits(model, image, 1.4)
    hits = interpret(model).scan(image, 1.4).hits
    assert len(places) > 100 and hits[["level", "row", "column"]].tolist() == places


def test_stages_that_reject_more_for_their_cost_go_first(stock):
    first, second = face_model(stock).rule.rules[:2]
    rule = All((replace(second, threshold=second.threshold - 3), first))
    (chain,) = Filter(rule, Window(20, 20), 1, interpreted=False).chains
    assert [len(step.nodes) for step in chain] == [len(first.terms), len(second.terms)]
    assert math.isclose(chain[0].passing, 0.75, abs_tol=0.15) and chain[1].passing > 0.9


def test_the_exported_face_holds_only_what_it_needs():
    source = generate("face-frontal")
    assert max(map(len, source.splitlines())) <= 120
    for unused in ("lbp_code", "look_up_code", "diagonals", "run_noisy_or", "walk_band"):
        assert unused not in source
