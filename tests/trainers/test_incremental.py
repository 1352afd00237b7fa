from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from stumpc import Error, write
from stumpc.compiler.lowering.vector.checks import chains
from stumpc.compiler.pipeline import interpret
from stumpc.model import All, Any, Columns, Model, Sum, Window, reference
from stumpc.trainers.incremental import extend_cascade
from tests.reference_scan import reference_hits
from tests.trainers.scenes import marks, textures

QUICK = {"negatives": 500, "augment_to": 0, "effort": 0.1}


def hits(model, image):
    return set(map(tuple, interpret(model).detect(image, min_neighbors=0).boxes.tolist()))


@pytest.mark.parametrize("strategy", ["soft", "viola-jones", "bdc"])
def test_new_positives_are_learnt_and_nothing_is_lost(train, strategy):
    old = train(strategy=strategy)
    new = extend_cascade(old, marks(400, kind="cross"), textures(10, 100, 100, seed=6), **QUICK)
    assert isinstance(new.rule, All)
    assert any(isinstance(layer, Any) for layer in new.rule.rules)
    crosses = marks(300, seed=8, kind="cross")
    before, after = (np.sum(~reference.evaluate(model, crosses).accepted) for model in (old, new))
    assert after < before / 4
    image = textures(1, 200, 200, seed=7)[0]
    assert hits(old, image) and hits(old, image) <= hits(new, image)
    assert len(hits(new, image)) <= 2 * len(hits(old, image))
    notes = new.notes
    assert notes["false windows before"] <= notes["false windows after"]
    assert notes["false windows after"] <= 2 * notes["false windows before"]


def test_an_extended_soft_cascade_keeps_its_early_exits_and_loses_no_window(train):
    crosses, scenery = marks(400, kind="cross", strength=0.2), textures(10, 100, 100, seed=6)
    new = extend_cascade(train(stages=6), crosses, scenery, **QUICK)
    assert [[len(step[0].terms) for step in chain[:2]] for chain in chains(new.rule)] == [
        [4, 4]
    ] * 2
    image = textures(1, 150, 200, seed=7)[0]
    image[:12, :192], image[20:32, :192] = np.hstack(crosses[:16]), np.hstack(marks(16))
    places, _ = reference_hits(new, image, 1.1)
    found = interpret(new).scan(image).hits[["level", "row", "column"]].tolist()
    assert len(places) > 20 and found == places


def test_a_model_file_is_extended_and_keeps_its_credit(train, tmp_path):
    write(replace(train(), notes={"credit": "Rings, CC BY 4.0"}), old := tmp_path / "rings.json")
    new = extend_cascade(old, marks(400, kind="cross"), textures(10, 100, 100, seed=6), **QUICK)
    assert new.notes["credit"] == "Rings, CC BY 4.0"


def test_positives_that_it_knows_are_refused(train):
    old, rings = train(), marks(300, seed=4)
    known = rings[reference.evaluate(old, rings).accepted]
    with pytest.raises(Error, match="misses only 0"):
        extend_cascade(old, known, textures(4, 60, 60), **QUICK)


def test_mistakes_are_named(train):
    old, data = train(stages=1), (marks(50), textures(4, 60, 60))
    with pytest.raises(Error, match="takes a row of 2 table columns"):
        extend_cascade(Model(Columns(2), Sum(())), *data)
    with pytest.warns(UserWarning, match="strategy has no effect"), suppress(Error):
        extend_cascade(old, *data, strategy="bdc")
    with pytest.raises(Error, match="only LBP"):
        extend_cascade(Model(Window(12, 12, None), Sum(())), *data, features="haar")
