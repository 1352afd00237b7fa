import gzip
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.lib.stride_tricks import sliding_window_view

import stumpc
from stumpc import Error
from stumpc.model import (
    All,
    Any,
    Columns,
    Graph,
    Haar,
    InSet,
    Lbp,
    Less,
    Model,
    Node,
    NoisyOr,
    OpenEnd,
    Prefilter,
    Rect,
    Sum,
    SuperTree,
    Window,
    reference,
    stump,
)
from tests.random_models import random_image, random_model, random_samples

cv2 = pytest.importorskip("cv2")

CASCADE = """<?xml version="1.0"?>
<opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>HAAR</featureType><height>6</height><width>8</width>
<featureParams><maxCatCount>0</maxCatCount></featureParams>
<stages><_><stageThreshold>0.25</stageThreshold><weakClassifiers>
  <_><internalNodes>0 -1 0 1.0e-02</internalNodes><leafValues>-1. 0.1</leafValues></_>
  <_><internalNodes>0 -1 1 -0.5</internalNodes><leafValues>-0.5 0.5</leafValues></_>
</weakClassifiers></_></stages>
<features>
  <_><rects><_>0 0 8 6 -1.</_><_>4 0 4 6 2.</_><_>0 0 1 1 0.</_></rects></_>
  <_><rects><_>3 0 2 2 -1.</_><_>3 0 1 2 2.</_></rects><tilted>1</tilted></_>
</features></cascade></opencv_storage>
"""
EDGE = Haar((Rect(0, 0, 8, 6, -1), Rect(4, 0, 4, 6, 2)))
SLANT = Haar((Rect(3, 0, 2, 2, -1), Rect(3, 0, 1, 2, 2)), tilted=True)
STAGE = Sum(
    (
        stump(Less(EDGE, float(np.float32(0.01))), -1, float(np.float32(0.1))),
        stump(Less(SLANT, -0.5), -0.5, 0.5),
    ),
    float(np.float32(0.25) - np.float32(1e-5)),
)
EXPECTED = Model(Window(8, 6, 10.0, True), All((STAGE,)), name="tiny")
OLD = """<?xml version="1.0"?>
<opencv_storage><old type_id="opencv-haar-classifier"><size>8 6</size><stages><_><trees><_>
<_><feature><rects><_>0 0 8 6 -1.</_><_>4 0 4 6 2.</_></rects><tilted>0</tilted></feature>
  <threshold>0.</threshold><left_node>2</left_node><right_val>1.</right_val></_>
<_><feature><rects><_>0 0 8 6 -1.</_><_>0 3 8 3 2.</_></rects><tilted>0</tilted></feature>
  <threshold>0.</threshold><left_val>2.</left_val><right_val>-3.</right_val></_>
<_><feature><rects><_>3 0 2 2 -1.</_><_>3 0 1 2 2.</_></rects><tilted>1</tilted></feature>
  <threshold>0.</threshold><left_val>4.</left_val><right_node>1</right_node></_>
</_></trees><stage_threshold>0.</stage_threshold><parent>-1</parent><next>-1</next></_>
</stages></old></opencv_storage>
"""


def saved(folder, content, name="tiny.xml"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def opencv_totals(path, patches):
    """The last stage's total for each patch that OpenCV accepts, and NaN for the others."""
    classifier = cv2.CascadeClassifier(str(path))
    return np.array(
        [
            classifier.detectMultiScale3(patch, 2.0, 0, outputRejectLevels=True)[2][0]
            if len(classifier.detectMultiScale(patch, 2.0, 0))
            else np.nan
            for patch in patches
        ]
    )


def assert_agrees(path, model, patches):
    totals, outcome = opencv_totals(path, patches), reference.evaluate(model, patches)
    np.testing.assert_array_equal(outcome.accepted, ~np.isnan(totals))
    bar = model.rule.rules[-1].threshold
    np.testing.assert_array_equal(outcome.score[outcome.accepted], totals[outcome.accepted] - bar)
    return outcome.accepted.mean()


@pytest.mark.parametrize(
    "content",
    [
        CASCADE,
        CASCADE.replace("\n", "\r\n"),
        "\ufeff" + CASCADE,
        "\n\n" + CASCADE,
        "<!-- first -->\n" + CASCADE,
        CASCADE.replace("<stages>", "<!-- a -- <html> Castrillón --><stages>").encode("latin-1"),
        CASCADE.replace("0 -1 0", "0 <!-- right --> -1 0"),
        CASCADE.replace("BOOST", '"BOOST"'),
        CASCADE.replace("-0.5 0.5", "<_>-0.5</_><_>0.5</_>"),
        CASCADE.replace("0 -1 1 ", "7 3 1 "),
        CASCADE.replace("featureParams", "featuhreParams"),
        gzip.compress(CASCADE.encode()),
    ],
    ids=lambda _: "",
)
def test_forms_of_one_cascade_read_alike(tmp_path, content):
    assert stumpc.read(saved(tmp_path, content)) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [CASCADE, CASCADE.replace("0 -1 1 ", "-1 0 1 "), CASCADE.replace("-0.5<", ".Inf<"), OLD],
    ids=["new", "stumps ignore children", "infinite", "old, with a child before its parent"],
)
def test_decisions_and_totals_are_opencvs(tmp_path, content):
    path = saved(tmp_path, content)
    model = stumpc.read(path)
    share = assert_agrees(path, model, random_samples(np.random.default_rng(0), model, 300))
    assert share == 0 if ".Inf" in content else 0 < share < 1


def test_children_count_once_any_tree_is_deeper(tmp_path):
    deeper = CASCADE.replace("0 -1 1 ", "-1 0 1 ").replace("0 -1 0 ", "1 -2 1 0. 0 -1 0 ")
    path = saved(tmp_path, deeper.replace("-1. 0.1", "-1. 0.1 0.8"))
    model = stumpc.read(path)
    assert model.rule.rules[0].terms[1].nodes == (Node(Less(SLANT, -0.5), ~1, ~0),)
    assert 0 < assert_agrees(path, model, random_samples(np.random.default_rng(0), model, 300)) < 1


def copy_node(node, name, storage):
    if node.isMap() or node.isSeq():
        flow = cv2.FileNode_FLOW * (name in ("internalNodes", "featureParams"))
        storage.startWriteStruct(name, node.type() | flow)
        for key in node.keys() if node.isMap() else range(node.size()):
            child = (node.getNode(key), key) if node.isMap() else (node.at(key), "")
            copy_node(*child, storage)
        storage.endWriteStruct()
    elif node.isString():
        storage.write(name, node.string())
    else:
        storage.write(name, int(node.real()) if node.isInt() else node.real())


@pytest.mark.parametrize("content", [CASCADE, OLD], ids=["new", "old"])
@pytest.mark.parametrize("comment", [False, True])
@pytest.mark.parametrize("suffix", ["yml", "json", "yml.gz", "xml.gz"])
def test_every_storage_that_opencv_writes(tmp_path, suffix, comment, content):
    original, path = saved(tmp_path, content), tmp_path / f"tiny.{suffix}"
    source = cv2.FileStorage(str(original), cv2.FileStorage_READ)
    storage = cv2.FileStorage(str(path), cv2.FileStorage_WRITE)
    if comment:
        storage.writeComment("note: it's a copy")
    copy_node(source.getFirstTopLevelNode(), "cascade", storage)
    storage.release()
    assert stumpc.read(path) == stumpc.read(original)


def check_published(path, folder):
    """The first stage alone accepts enough of any picture to compare totals."""
    model = stumpc.read(path)
    image = random_image(np.random.default_rng(0), 200, 200)
    windows = sliding_window_view(image, (model.input.height, model.input.width))
    patches = np.ascontiguousarray(windows[::9, ::9]).reshape(-1, *windows.shape[2:])
    text = re.sub(rb"(?s)<!--.*?-->", b"", path.read_bytes()).strip()
    first = rb"(?s)((?:</weakClassifiers>|</next>)\s*</_>).*</stages>"
    cut = saved(folder, re.sub(first, rb"\1</stages>", text))
    return assert_agrees(cut, replace(model, rule=All(model.rule.rules[:1])), patches)


@pytest.mark.parametrize(
    "name", ["frontalface_alt2", "smile", "lefteye_2splits", "license_plate_rus_16stages"]
)
def test_stock_cascades(stock, tmp_path, name):
    assert 0 < check_published(stock / f"haarcascade_{name}.xml", tmp_path) < 1


def test_published_cascades(shared, tmp_path):
    paths = [path for path in (shared / "cascades").rglob("*.xml") if "hog" not in path.name]
    assert np.mean([check_published(path, tmp_path) for path in paths]) > 0.05


PARAMS = re.sub(r"(?s)<stages>.*</features>", "", CASCADE).replace("cascade", "params")
FAULTS = {
    "empty": " \n",
    "truncated: it ends": CASCADE[:400],
    "truncated or not a cascade": CASCADE[:25],
    "gzip file is damaged or truncated": gzip.compress(CASCADE.encode())[:100],
    "web page": "\n<!DOCTYPE html>\n<html><body>&lt;opencv_storage&gt;</body></html>",
    "params.xml": PARAMS,
    "HOG": CASCADE.replace("HAAR", "HOG"),
    "outside the 8x6 window: rectangle": CASCADE.replace("4 0 4 6", "5 0 4 6"),
    "outside the 8x6 window: tilted": CASCADE.replace("3 0 2 2", "1 0 2 2"),
    "feature index 2 is out of range": CASCADE.replace("0 -1 1 ", "0 -1 2 "),
    "feature index -1 is out of range": CASCADE.replace("0 -1 1 ", "0 -1 -1 "),
    "child index out of range": OLD.replace("<left_node>2", "<left_node>3"),
    "loop": OLD.replace("<right_node>1", "<right_node>2"),
    "1 nodes and 3 leaves": CASCADE.replace("-1. 0.1", "-1. 0.1 2."),
    "3 numbers": CASCADE.replace("0 -1 1 ", "0 -1 "),
    "one to three rectangles": CASCADE.replace("<_>0 0 1 1 0.</_>", "<_>0 0 1 1 1.</_>" * 2),
    "threshold is NaN": CASCADE.replace("1.0e-02", ".Nan"),
    "could not convert string to float: 'wide'": CASCADE.replace(">8<", ">wide<"),
    "'height' is missing": CASCADE.replace("height", "tall"),
    "mismatched tag: line 3": CASCADE.replace("</height>", "</width>"),
    "entity": CASCADE.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'),
    "nested more than": CASCADE.replace("BOOST", "<a>" * 50_000 + "</a>" * 50_000),
    "nested more than 32": "%YAML:1.0\na: " + "[" * 50 + "]" * 50,
    "nested too deeply": '{"a":' + "[" * 2_000_000,
    "alias": "%YAML:1.0\na: &x [1]\nb: *x\n",
    "damaged or truncated:": "%YAML:1.0\ncascade: { stages: [",
    "holds no model": json.dumps({"camera": [1, 2]}),
    "UTF-16 text": CASCADE.encode("utf-16"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_faults_get_one_line_with_the_file_and_cause(tmp_path, cause):
    with pytest.raises(Error, match=rf"^[^\n]*tiny\.xml: [^\n]*{cause}[^\n]*\Z"):
        stumpc.read(saved(tmp_path, FAULTS[cause]))


def test_missing_file_and_gzip_bomb(tmp_path, monkeypatch):
    with pytest.raises(Error, match=r"absent\.xml: No such file"):
        stumpc.read(tmp_path / "absent.xml")
    monkeypatch.setattr("stumpc.formats.models.MAX_BYTES", 1 << 20)
    with pytest.raises(Error, match="larger than the limit of 1 MB"):
        stumpc.read(saved(tmp_path, gzip.compress(b" " * (4 << 20))))


@pytest.mark.parametrize("name", ["frontalface_alt2", "smile"])
def test_a_written_cascade_finds_the_same_boxes(stock, tmp_path, name):
    original, copy = stock / f"haarcascade_{name}.xml", tmp_path / "copy.xml.gz"
    model = stumpc.read(original)
    stumpc.write(model, copy)
    assert stumpc.read(copy).rule == model.rule
    image = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))[::3, ::3]
    boxes = [
        sorted(map(tuple, cv2.CascadeClassifier(str(path)).detectMultiScale(image, 1.2, 0)))
        for path in (original, copy)
    ]
    assert boxes[0] == boxes[1] != []


def eased(rule, by):
    floors = tuple(floor - by for floor in rule.floors)
    return replace(rule, threshold=rule.threshold - by, floors=floors, precision="float64")


@pytest.mark.parametrize("seed", range(30))
def test_opencv_decides_as_the_written_model_does(tmp_path, seed):
    """With shared nodes, constants, a bias, floors, float64 leaves and ties."""
    rng = np.random.default_rng(seed)
    window = Window(15, 11, None if seed % 2 else 10.0, opencv_scan=True)
    first, rest = (random_model(rng, window, ("haar", "tilted"), (k,)) for k in ("sum", "soft"))
    model, lenient = (
        replace(first, rule=All((eased(first.rule, by), All((eased(rest.rule, by),)))))
        for by in (0.0, 1e-6)
    )
    stumpc.write(model, tmp_path / "random.xml")
    patches = random_samples(rng, model, 300)
    accepted = ~np.isnan(opencv_totals(tmp_path / "random.xml", patches))
    assert (reference.evaluate(model, patches).accepted <= accepted).all()
    assert (accepted <= reference.evaluate(lenient, patches).accepted).all()


def test_a_super_tree_is_written_as_its_original(tmp_path):
    rule = All((SuperTree(STAGE, Graph((), (OpenEnd(0.0),)), STAGE.terms),))
    stumpc.write(replace(EXPECTED, rule=rule), tmp_path / "tiny.xml")
    assert stumpc.read(tmp_path / "tiny.xml") == EXPECTED


MIXED = Sum((*STAGE.terms, stump(InSet(Lbp(0, 0, 1, 1), frozenset({1})), 1, 0)))
LADDER = Graph(
    (*(Node(Less(EDGE, i), i + 1, i + 1) for i in range(40)), *STAGE.terms[0].nodes), (0, 1)
)
INEXPRESSIBLE = {
    "table columns": {"input": Columns(1), "rule": Sum(())},
    "scans every window": {"input": Window(8, 6)},
    "minimum deviation is 5": {"input": Window(8, 6, 5, True)},
    "mixes Haar and LBP": {"rule": MIXED},
    "any of several": {"rule": Any((STAGE, STAGE))},
    "noisy-OR": {"rule": NoisyOr((STAGE,))},
    "prefilter": {"rule": Prefilter(STAGE, STAGE)},
    "float32": {"rule": replace(STAGE, precision="float32")},
    "first stage has floors": {"rule": replace(STAGE, floors=(0.0, 0.0))},
    "more than 100,000 nodes": {"rule": Sum((LADDER,))},
}


@pytest.mark.parametrize("reason", INEXPRESSIBLE)
def test_other_models_are_refused_with_the_reason(tmp_path, reason):
    with pytest.raises(Error, match=f"OpenCV cannot express this model: .*{reason}"):
        stumpc.write(replace(EXPECTED, **INEXPRESSIBLE[reason]), tmp_path / "no.xml")
    assert not list(tmp_path.iterdir())
