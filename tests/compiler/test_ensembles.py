"""Ensembles in every shape, built and exported, against the reference evaluator."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc import Error
from stumpc.compiler.changes import Tally, integer_answers, integer_row_changes
from stumpc.model import Ensemble, Identity, Softmax, reference
from stumpc.model.heads import linked
from tests.compiler.exports import STRICT, numbers, run
from tests.random_ensembles import LINKS, random_ensemble, random_rows


def assert_right(detector, model, rows):
    scores, path = reference.add_up(model, rows)
    answer = detector.predict_proba if model.head.labels else detector.predict
    found = answer(rows)
    assert found.shape == (scores.shape if scores.shape[1] > 1 else (len(rows),))
    np.testing.assert_allclose(found.reshape(scores.shape), linked(model.head, scores), rtol=1e-14)
    if len(model.head.labels) == 2:
        score = detector.decision_function(rows)
        np.testing.assert_allclose(score, scores[:, 1] - scores[:, 0], rtol=0, atol=1e-300)
        np.testing.assert_array_equal(score >= 0, scores.argmax(1))
    else:
        np.testing.assert_array_equal(detector.decision_function(rows).ravel(), scores.ravel())
    np.testing.assert_array_equal(detector.path_lengths(rows), path)
    np.testing.assert_array_equal(answer(np.asfortranarray(rows)), found)
    np.testing.assert_array_equal(np.concatenate([answer(row) for row in rows[:40]]), found[:40])
    assert answer(rows[:0]).shape == found[:0].shape
    if model.head.labels:
        labels = np.array(model.head.labels)[scores.argmax(1)]
        np.testing.assert_array_equal(detector.predict(rows), labels)
        assert [detector.predict(row)[0] for row in rows] == labels.tolist()


@pytest.mark.parametrize("seed", range(14))
def test_built_answers_are_the_references(seed):
    model, shape = random_ensemble(seed), ("auto", "portable", "branches", "small")[seed % 4]
    model = replace(model, head=replace(model.head, link=LINKS[seed % 7]))
    assert_right(stumpc.compile(model, shape=shape), model, random_rows(model, seed))


def test_a_forest_of_two_classes_answers_as_a_booster_does(tmp_path):
    model = random_ensemble(0, outputs=2, forest=True)
    rule = replace(model.rule, leaves=np.round(model.rule.leaves), biases=(0.0, 0.0))
    model, rows = replace(model, rule=rule, head=Softmax((0, 1))), random_rows(model, 0)
    assert_right(detector := stumpc.compile(model), model, rows)
    assert (np.diff(reference.add_up(model, rows)[0]) == 0).any()
    assert integer_row_changes(model, rows) == Tally(detector.predict(rows).sum(), 0, 0)


@pytest.mark.parametrize("head", [Softmax(tuple("abc")), Identity()], ids=["classes", "values"])
def test_large_tables_are_linked_in_and_integers_change_little(head):
    model = replace(random_ensemble(3, trees=60, nodes=40, outputs=3), head=head)
    detector, rows = stumpc.compile(model), random_rows(model, 0)
    assert_right(detector, model, rows)
    if head.labels:
        np.testing.assert_array_equal(integer_answers(model, rows), detector.predict(rows))
    else:
        np.testing.assert_allclose(integer_answers(model, rows), detector.predict(rows), atol=1e-4)


def test_an_ensemble_of_no_trees_gives_its_biases():
    model = replace(random_ensemble(0), rule=Ensemble.of((), biases=(1.5, 2.0)), head=Identity())
    assert_right(stumpc.compile(model), model, random_rows(model, 0))


def test_pickled_and_saved(tmp_path):
    model = replace(random_ensemble(1, outputs=3), head=Softmax(("a", "b", "c")))
    stumpc.compile(model).save(tmp_path / "model.so")
    for detector in (stumpc.compile(model), stumpc.load(tmp_path / "model.so")):
        assert_right(pickle.loads(pickle.dumps(detector)), model, random_rows(model, 1))


def test_a_regressor_has_no_chances_and_its_link_needs_floats(tmp_path):
    model = replace(random_ensemble(2), head=Identity("exp"))
    with pytest.raises(Error, match="regressor has no classes"):
        stumpc.compile(model, shape="small").predict_proba(random_rows(model, 0))
    with pytest.raises(Error, match="exp link needs floating point"):
        stumpc.export(model, tmp_path, shape="integer")


@pytest.mark.parametrize("head", [Softmax((3, 5, 8)), Identity()], ids=["classes", "values"])
@pytest.mark.parametrize("shape", ["auto", "branches", "small", "integer"])
def test_the_exported_example_prints_the_scores(shape, head, tmp_path):
    model = replace(random_ensemble(len(shape), outputs=3, sets=True), head=head)
    rows = random_rows(model, 0).astype(model.input.precision).astype(float)
    stumpc.export(model, tmp_path, name="m", shape=shape)
    run(tmp_path, "cc", *STRICT, "m.c", "m_example.c", "-o", "m")
    run(tmp_path, "c++", "-Wall", "-Werror", "-fsyntax-only", "-x", "c++", "m.c")
    printed = run(tmp_path, "./m", input=" ".join(map(repr, rows.ravel().tolist())))
    found, (scores, _) = numbers(printed, 3 + bool(head.labels)), reference.add_up(model, rows)
    np.testing.assert_allclose(found[:, -3:], scores, rtol=0, atol=1e-5 * (shape == "integer"))
    if head.labels:
        np.testing.assert_array_equal(found[:, 0], found[:, 1:].argmax(1))


BATCHES = """
#include <stdlib.h>
#include <string.h>
#include "m.h"
int main(void)
{
    static TYPE rows[150][M_COLUMNS];
    static double scores[150][M_OUTPUTS], chances[150][M_OUTPUTS], one[M_OUTPUTS];
    const size_t bytes = m_workspace_size();
    char *room = (char *)malloc(bytes + 1) + 1;
    int32_t classes[150];
    int i, j, wrong = 0;
    for (i = 0; i < 150; i++)
        for (j = 0; j < M_COLUMNS; j++)
            rows[i][j] = (TYPE)(rand() % 17 - 5) / 2;
    wrong |= m_classify_rows(rows[0], 150, M_COLUMNS, 1, room, bytes, classes, scores[0]);
    wrong |= m_predict_proba_rows(rows[0], 150, M_COLUMNS, 1, room, bytes, chances[0]);
    wrong |= m_classify_rows(rows[0], 1, 1, 1, room, bytes, NULL, NULL) != M_BAD_ARGUMENT;
    wrong |= m_predict_proba_rows(rows[0], 1, 1, 1, room, bytes - 1, one) != M_WORKSPACE_TOO_SMALL;
    for (i = 0; i < 150; i++) {
        wrong |= m_classify(rows[i], one) != classes[i] || m_classify(rows[i], NULL) != classes[i];
        wrong |= !!memcmp(one, scores[i], sizeof one);
        m_predict_proba(rows[i], one);
        wrong |= !!memcmp(one, chances[i], sizeof one);
    }
    free(room - 1);
    return wrong;
}
"""


def test_exported_batches_equal_single_rows(tmp_path):
    model = replace(random_ensemble(5, outputs=3), head=Softmax((0, 1, 2)))
    stumpc.export(model, tmp_path, name="m")
    (tmp_path / "main.c").write_text(BATCHES)
    kind = "-DTYPE=" + {"float32": "float", "float64": "double"}[model.input.precision]
    run(tmp_path, "cc", *STRICT, kind, "-fsanitize=address,undefined", "m.c", "main.c", "-o", "m")
    run(tmp_path, "./m")
