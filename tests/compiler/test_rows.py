"""Batches and single rows give the reference's bits, by every route."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc.compiler import toolchain
from stumpc.compiler.pipeline import generate
from stumpc.model import (
    Column,
    Columns,
    Graph,
    InSet,
    Less,
    Model,
    Node,
    Prefilter,
    Sum,
    reference,
    stump,
)
from tests.random_models import random_model, random_samples

WIDTHS = [(a, b) for a in ("float32", "float64") for b in ("float32", "float64")]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-O2"]


def forest(rng, kind, columns="float64", total="float64"):
    """Stumps, trees of up to eight leaves, or any graphs and sets."""
    features = ("column", "category") if kind == "any" else ("column",)
    graphs = {"stumps": ("stump",), "small": ("tree", "stump")}.get(
        kind, ("tree", "dag", "constant")
    )
    source, terms = Columns(5, precision=columns), []
    while len(terms) < 45:
        terms += [
            term
            for term in random_model(rng, source, features, ("sum",), graphs, 30).rule.terms
            if kind == "any" or (len(term.nodes) < 8 and term.nodes[0].test.threshold > -np.inf)
            if not any(65535 in getattr(node.test, "members", ()) for node in term.nodes[1:])
        ]
    model = Model(source, Sum(tuple(terms), 0.0, 0.1, (), total))
    cut = np.sort(reference.evaluate(model, random_samples(rng, model, 99)).score)[50]
    return replace(model, rule=replace(model.rule, threshold=float(cut)))


def assert_exact(detector, model, X):
    expected = reference.evaluate(model, np.asarray(X))
    assert np.array_equal(detector.predict(X), expected.accepted)
    assert np.array_equal(detector.decision_function(X), expected.score)
    assert np.array_equal(detector.path_lengths(X), expected.path)


def layouts(X):
    with np.errstate(over="ignore"):
        nudged = np.nextafter(X.astype("f8"), -np.inf)
        for values in (X.astype("f4"), X.astype("f8"), nudged):
            yield from (values, np.asfortranarray(values), values[::-2, ::-1])
            yield np.repeat(values, 2, axis=1)[:, ::2]
    yield np.broadcast_to(X[0], X.shape)
    yield X.astype(">f8")
    yield np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


@pytest.mark.parametrize(
    ("kind", "columns", "total"),
    [("stumps", *widths) for widths in WIDTHS]
    + [("small", *widths) for widths in WIDTHS[:2]]
    + [("any", *widths) for widths in WIDTHS[2:]],
)
def test_every_layout_and_length(kind, columns, total):
    rng = np.random.default_rng([len(kind), WIDTHS.index((columns, total))])
    model = forest(rng, kind, columns, total)
    X = random_samples(rng, model, 601)
    for isa in toolchain.usable_isas()[:-1]:
        detector = stumpc.compile(model, isa=isa)
        assert detector.vector_bits
        for rows in (*layouts(X), *(X[:count] for count in (0, 1, 2, 16, 31, 33, 64, 256, 257))):
            assert_exact(detector, model, rows)


def test_many_thresholds_sets_and_labels():
    rng = np.random.default_rng(0)
    chain = Graph(
        tuple(Node(Less(Column(1), i), ~i, i + 1 if i < 254 else ~255) for i in range(255)),
        tuple(rng.normal(size=256).tolist()),
    )
    tests = [Less(Column(0), i / 2, bool(i % 3)) for i in range(600)]
    tests += [InSet(Column(i % 2), frozenset(range(i, 300, i)), i % 3 == 0) for i in range(1, 40)]
    terms = chain, *(stump(test, *rng.normal(size=2).tolist()) for test in tests)
    model = Model(Columns(2), Sum(terms))
    X = np.r_[np.arange(-2, 302, 0.25), np.nan][:, None].repeat(2, axis=1)
    detector = stumpc.compile(model)
    assert detector.vector_bits
    assert_exact(detector, model, X)


def test_threads_single_rows_and_chances():
    rng = np.random.default_rng(1)
    model = forest(rng, "any", "float32")
    detector, X = stumpc.compile(model), random_samples(rng, model, 40_001)
    accepted, scores, _ = reference.evaluate(model, X)
    assert np.array_equal(detector.decision_function(X, threads=3), scores)
    chances = detector.predict_proba(X)
    assert np.allclose(chances, 1 / (1 + np.exp(np.outer(scores, (1, -1)))), rtol=1e-14, atol=0)
    for i in range(50):
        for row in (X[i], X[i : i + 1], X[i].astype("f8"), X[i].tolist(), X.T.copy()[:, i]):
            assert detector.predict(row).tolist() == [accepted[i]]
            assert detector.decision_function(row).tolist() == [scores[i]]
            assert np.allclose(detector.predict_proba(row), chances[i : i + 1], rtol=1e-14, atol=0)
    detector.predict(X[0])[0] = 7
    assert detector.predict(X[0])[0] == accepted[0]


def test_extreme_scores_give_finite_chances():
    detector = stumpc.compile(Model(Columns(1), Sum((stump(Less(Column(0), 0), -1e20, 1e20),))))
    assert np.allclose(detector.predict_proba([[-1], [1]]), np.eye(2))
    assert np.allclose(detector.predict_proba(np.ones(1)), [[0, 1]])


def test_a_prefilter_overrules_the_vector_sum():
    rng = np.random.default_rng(2)
    plain = forest(rng, "stumps")
    model = replace(plain, rule=Prefilter(plain.rule, forest(rng, "stumps").rule))
    assert_exact(stumpc.compile(model), model, random_samples(rng, model, 300))


DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include "m.h"
int main(void) {
    static double values[5][300], scores[300];
    static uint8_t accepted[300];
    const size_t bytes = m_workspace_size();
    char *workspace = malloc(bytes + 1);
    if (fread(values, sizeof values, 1, stdin) != 1
        || m_classify_rows(*values, 300, 1, 300, workspace, bytes - 1, accepted, 0) != M_WORKSPACE_TOO_SMALL
        || m_classify_rows(*values, 300, 1, 300, workspace, bytes, 0, 0) != M_BAD_ARGUMENT
        || m_classify_rows(*values, 300, 1, 300, workspace + 1, bytes, accepted, scores) != M_OK)
        return 1;
    fwrite(scores, sizeof scores, 1, stdout);
    fwrite(accepted, sizeof accepted, 1, stdout);
    return 0;
}
"""  # noqa: E501


@pytest.mark.parametrize("compiler", ["gcc", "clang", "tcc"])
@pytest.mark.parametrize("kind", ["stumps", "small"])
def test_exported_batches(kind, compiler, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    rng = np.random.default_rng(3)
    model = forest(rng, kind)
    X = random_samples(rng, model, 300)
    stumpc.export(model, tmp_path, name="m")
    (tmp_path / "main.c").write_text(DRIVER)
    best = toolchain.ISA_FLAGS[toolchain.usable_isas()[0]]
    subprocess.run([compiler, *STRICT, *best, "m.c", "main.c", "-o", "m"], cwd=tmp_path, check=True)
    done = subprocess.run([tmp_path / "m"], input=X.T.tobytes(), capture_output=True, check=True)
    accepted, scores, _ = reference.evaluate(model, X)
    assert done.stdout == scores.tobytes() + accepted.tobytes()
    for isa in set(toolchain.family_isas()) - {toolchain.usable_isas()[0]}:
        flags = [*STRICT[:-1], *toolchain.ISA_FLAGS[isa]]
        subprocess.run([compiler, *flags, "-c", "m.c"], cwd=tmp_path, check=True)


def test_only_vector_shapes_carry_batch_tables():
    model = forest(np.random.default_rng(4), "small")
    assert "MOVES" in generate(model) and "MOVES" not in generate(model, shape="portable")
