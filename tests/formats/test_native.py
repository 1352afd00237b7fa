import gzip
import json
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stumpc
from stumpc import Error
from stumpc.formats.native import dumps, dumps_earlier, loads
from stumpc.model import (
    Columns,
    Model,
    ScanPolicy,
    Threshold,
    Window,
    features,
    graphs,
    reference,
    rules,
)
from tests.random_models import random_model, random_samples

STORED = Path(__file__).parent / "version_1"

_RECTS = features.Rect(3, 0, 2, 2, -1.0), features.Rect(3, 0, 1, 2, 2.5)
_UPRIGHT = graphs.stump(graphs.Less(features.Haar(_RECTS), 0.1), -1.0, 0.5)
_TILTED = graphs.Less(features.Haar(_RECTS, tilted=True), -math.inf)
_LBP = graphs.InSet(features.Lbp(1, 0, 2, 1), frozenset({0, 255}))
_TREE = graphs.Graph((graphs.Node(_TILTED, 1, ~0), graphs.Node(_LBP, ~1, ~0)), (0.25, -0.25))
_SUM = rules.Sum((_UPRIGHT, _TREE), threshold=0.125, bias=0.5)
_ENDS = graphs.Graph(_UPRIGHT.nodes, (False, rules.OpenEnd(1.0, frozenset({0}))))
_RULES = (
    rules.SuperTree(_SUM, _ENDS, _SUM.terms),
    rules.Any((_SUM, rules.NoisyOr((_SUM,), -0.5))),
    rules.Prefilter(_SUM, replace(_SUM, floors=(-math.inf, 0.0)), (2.0, math.inf)),
)
_COLUMN_TERMS = (
    graphs.stump(graphs.Less(features.Column(0), 1e-300, missing=True), 1.0, -1.0),
    graphs.stump(graphs.InSet(features.Column(1), frozenset({1})), 0.5, -0.5),
    graphs.Graph((), (0.1,)),
)
MODELS = {
    "window": Model(
        Window(8, 6, 12.5, True),
        rules.All(_RULES),
        Threshold((False, True), 2.0),
        "window",
        {"loss": 0.01, "reach": math.inf, "rounds": 3, "source": "inf"},
        ScanPolicy(1.25, 2),
    ),
    "columns": Model(
        Columns(2, ("größe", "colour"), "float32", ((), ("red", "blue"))),
        rules.Sum(_COLUMN_TERMS, precision="float32"),
        Threshold(("no", "yes")),
        "columns",
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_stored_version_1_files_keep_opening(name):
    assert stumpc.read(STORED / f"{name}.json") == MODELS[name]
    assert dumps_earlier(MODELS[name], 1) == (STORED / f"{name}.json").read_text("utf-8")


@pytest.mark.parametrize("key", ["name", "bias", "width", "ceilings"])
def test_version_1_has_no_unknown_or_missing_keys(key):
    text = (STORED / "window.json").read_text("utf-8")
    with pytest.raises(Error, match="the key 'later'"):
        loads(text.replace(f'"{key}"', f'"later":1,"{key}"'))
    with pytest.raises(Error, match=f"'{key}' is missing"):
        loads(text.replace(f'"{key}"', '"later"'))


@pytest.mark.parametrize("seed", range(40))
def test_round_trip_is_exact_and_strict_json(seed):
    model = random_model(np.random.default_rng(seed))
    text = dumps(model)
    json.loads(text, parse_constant=pytest.fail)
    assert loads(text) == model
    assert dumps(loads(text)) == text


def test_equal_models_give_equal_text():
    def model(whole, real, notes):
        term = graphs.stump(graphs.Less(features.Column(whole(0)), real(1)), real(2), real(3))
        return Model(Columns(whole(1)), rules.Sum((term,)), Threshold((whole(0), 1)), notes=notes)

    plain = model(int, int, {"a": 1, "b": 2})
    assert dumps(plain) == dumps(model(np.int64, np.float32, {"b": 2, "a": 1}))


@pytest.mark.parametrize("name", ["deep/er/model.json", "model.JSON.gz"])
def test_write_then_read(tmp_path, name):
    stumpc.write(MODELS["window"], tmp_path / name)
    assert stumpc.read(tmp_path / name) == MODELS["window"]


def test_write_refuses_other_names(tmp_path):
    with pytest.raises(Error, match=r"must end in \.json"):
        stumpc.write(MODELS["window"], tmp_path / "model.txt")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":3', '"version":4', "version 4 .* upgrade stumpc"),
        ('"stumpc"', '"other"', "not a stumpc model"),
        ('"width":8', '"width":"8"', "expected a whole number, not '8'"),
        ('"name":"window"', '"name":"\\ud800"', "surrogate"),
        ('"bias"', '"base"', "the key 'base' of a sum is unknown"),
        ('"bias":0.5,', "", "'bias' is missing"),
        ('"name"', '"poses":[],"name"', "the key 'poses' of a model is unknown"),
        ('"type":"any"', '"type":"most"', "unknown type 'most'"),
        ("[0,0.1,", "[-1,0.1,", "feature index -1 is out of range"),
        ('"float64"', '"float64); abort("', "expected one of float32, float64"),
        ('"rules":[', '"rules":' + "[" * 2_000_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(old, new, cause):
    with pytest.raises(Error, match=cause):
        loads(dumps(MODELS["window"]).replace(old, new))


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


@pytest.mark.parametrize("name", MODELS)
def test_any_value_anywhere_gives_an_error_or_a_model_that_runs(name):
    document, rng, refused = json.loads(dumps(MODELS[name])), np.random.default_rng(0), 0
    for holder, key in list(slots(document)):
        original = holder[key]
        for holder[key] in (None, "x", -7, 10**400, 0.5, [], [[]], {}):
            refused += 1
            with suppress(Error):
                model = loads(json.dumps(document))
                refused -= 1
                assert loads(dumps(model)) == model
                reference.evaluate(model, random_samples(rng, model, 2))
        holder[key] = original
    assert refused > 300


@pytest.mark.parametrize("path", [None, b"m.json", 3, "a\0.json"])
def test_what_is_not_a_path_is_refused(path):
    model = Model(Columns(1), rules.Sum(()))
    for call in (stumpc.read, stumpc.load, lambda path: stumpc.write(model, path)):
        with pytest.raises(Error, match="path"):
            call(path)


def test_a_library_is_not_a_model(tmp_path):
    (tmp_path / "face.so").write_bytes(b"\x7fELF\x02\x01")
    with pytest.raises(Error, match="built library"):
        stumpc.read(tmp_path / "face.so")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda old: {"looks": [old["looks"][0] | {"alignment": [[[], [[0] * 4]]] * 9000}] * 4},
            "32,000",
        ),
        (lambda old: {"outline": [[[], [[0] * 5000]]]}, "must agree"),
        (lambda old: {"outline": [[[], [[0] * 5000]]], "shape": [0] * 5000}, "must agree"),
    ],
)
def test_an_oversized_inspection_of_version_2_is_refused_before_it_is_expanded(damage, cause):
    stored = Path(__file__).parents[1] / "released/81b3646/models/poses.json.gz"
    document = json.loads(gzip.decompress(stored.read_bytes()))
    document["inspection"] |= damage(document["inspection"])
    with pytest.raises(stumpc.Error, match=f"an inspection.*{cause}"):
        loads(json.dumps(document))
