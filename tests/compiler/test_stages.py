"""Rows in stages get the reference's classes, by every route and in every shape."""

from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc import Error
from stumpc.compiler import toolchain
from stumpc.formats.native import dumps, loads
from stumpc.model import Identity, Model, Softmax, Stage, Staged, reference
from stumpc.model.validate import validate
from tests.compiler.exports import STRICT, run
from tests.compiler.test_rows import assert_exact, forest
from tests.random_ensembles import random_ensemble, random_rows
from tests.random_models import random_samples

ISAS = toolchain.usable_isas()[:-1]


def in_stages(model, trees, lead):
    """Leads are few and round, so that some rows are exactly at them."""
    rng, classes = np.random.default_rng(trees), len(model.head.labels)
    ends = trees // 5, trees // 3, trees - 7, trees
    stages = (Stage(end, tuple(lead * rng.integers(1, 4, classes) / 2)) for end in ends)
    rule = Staged(model.rule, tuple(rng.permutation(trees).tolist()), tuple(stages))
    return validate(replace(model, rule=rule))


def staged_ensemble(seed, classes, **options):
    model = random_ensemble(seed, outputs=classes, **{"trees": 30} | options)
    model = replace(model, head=Softmax(tuple(range(classes))))
    totals = np.sort(reference.add_up(model, random_rows(model, 0))[0]) * model.rule.divisor
    lead = np.ceil(np.median(totals[:, -1] - totals[:, -2]))
    return in_stages(model, len(model.rule.outputs), lead / 2)


def assert_classes(detector, model, rows):
    (classes, path), (scores, whole) = (
        reference.classify(model, rows),
        reference.add_up(model, rows),
    )
    assert (classes != scores.argmax(1)).any() and (path > whole).any() and (path < whole).any()
    for count in (len(rows), 513, 65, 31):
        assert np.array_equal(detector.predict(rows[:count]), classes[:count])
    assert np.array_equal(detector.predict(np.asfortranarray(rows, "f8")), classes)
    assert [detector.predict(row)[0] for row in rows[:200]] == classes[:200].tolist()
    assert np.array_equal(detector.path_lengths(rows), path)
    if scores.shape[1] > 2:
        assert np.array_equal(detector.decision_function(rows), scores)


@pytest.mark.parametrize(
    ("kind", "precision", "build"),
    [
        ("any", "float64", {"isa": ISAS[0]}),
        ("small", "float32", {"isa": ISAS[len(ISAS) // 2]}),
        ("small", "float64", {"isa": ISAS[-1]}),
        ("stumps", "float32", {}),
        ("stumps", "float64", {"isa": ISAS[-1]}),
        ("small", "float32", {"shape": "branches"}),
        ("any", "float64", {"shape": "small"}),
    ],
)
def test_a_sum(kind, precision, build):
    rng = np.random.default_rng(len(kind))
    plain = forest(rng, kind, precision, precision)
    rows = random_samples(rng, plain, 4001)
    whole = reference.evaluate(plain, rows)
    model = in_stages(plain, len(plain.rule.terms), whole.score.std() / 2)
    staged, detector = reference.evaluate(model, rows), stumpc.compile(model, **build)
    assert (staged.accepted != whole.accepted).any() and (staged.path > whole.path).any()
    for count in (4001, 513, 65, 1):
        assert_exact(detector, model, rows[:count])


@pytest.mark.parametrize(
    ("seed", "classes", "options", "build"),
    [
        (0, 3, {"sets": True, "forest": False}, {"isa": ISAS[0]}),
        (1, 2, {"forest": True}, {"isa": ISAS[len(ISAS) // 2]}),
        (2, 10, {"forest": True}, {"isa": ISAS[-1]}),
        (3, 5, {"forest": True, "nodes": 400, "trees": 15}, {}),
        (6, 3, {}, {"shape": "branches"}),
        (5, 4, {}, {"shape": "small"}),
    ],
)
def test_an_ensemble(seed, classes, options, build):
    model = staged_ensemble(seed, classes, **options)
    assert_classes(stumpc.compile(model, **build), model, random_rows(model, seed, 3001))


DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include "m.h"
int main(void)
{
    static TYPE rows[1500][M_COLUMNS];
    static int32_t classes[1500];
    static SCORE scores[1500][M_OUTPUTS];
    char *room = (char *)malloc(m_workspace_size() + 1);
    FILE *file = fopen("rows", "rb");
    int i, wrong = !fread(rows, sizeof rows, 1, file);
    wrong |= m_classify_rows(*rows, 1500, M_COLUMNS, 1, room + 1, m_workspace_size(), classes, *scores);
    for (i = 0; i < 1500; i++) {
        wrong |= m_classify(rows[i], *scores) != classes[i] || m_classify(rows[i], NULL) != classes[i];
        printf("%d\\n", (int)classes[i]);
    }
    free(room), fclose(file);
    return wrong;
}
"""  # noqa: E501


@pytest.mark.parametrize("shape", ["auto", "integer"])
def test_exported_with_sanitizers(shape, tmp_path):
    model = staged_ensemble(0, 3, sets=True)
    rows = random_rows(model, 0, 1500).astype(model.input.precision)
    rows.tofile(tmp_path / "rows")
    stumpc.export(model, tmp_path, name="m", shape=shape)
    (tmp_path / "main.c").write_text(DRIVER)
    flags = [
        f"-DTYPE={'float' if rows.itemsize == 4 else 'double'}",
        f"-DSCORE={'int32_t' if shape == 'integer' else 'double'}",
        *toolchain.ISA_FLAGS[ISAS[0]],
    ]
    sanitizers = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    run(tmp_path, "cc", *STRICT, *flags, *sanitizers, "m.c", "main.c", "-o", "m")
    run(tmp_path, "c++", "-Wall", "-Werror", *flags, "-fsyntax-only", "-x", "c++", "m.c")
    found = np.array(run(tmp_path, "./m").split(), int)
    assert np.array_equal(found, reference.classify(model, rows)[0])


def test_stages_are_saved_and_checked():
    model = staged_ensemble(0, 3)
    rule, last = model.rule, model.rule.stages[-1]
    assert loads(dumps(model)) == model
    for message, wrong in (
        ("each tree once", replace(rule, order=(0,) * 30)),
        ("follow each other", replace(rule, stages=rule.stages[::-1])),
        ("follow each other", replace(rule, stages=rule.stages[:-1])),
        ("follow each other", replace(rule, stages=())),
        ("needs a lead", replace(rule, stages=(replace(last, leads=(1.0, 1.0)),))),
        ("needs a lead", replace(rule, stages=(replace(last, leads=(1.0, np.nan, 1.0)),))),
    ):
        with pytest.raises(Error, match=message):
            validate(replace(model, rule=wrong))
    with pytest.raises(Error, match="regressor"):
        validate(Model(model.input, rule, Identity()))
