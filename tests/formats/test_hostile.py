"""Faults that fuzzing found, and small files that stand for huge models."""

import io
import math
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import stumpc
from stumpc import Error
from stumpc.data.readers.coco import read_coco
from stumpc.data.sources import read_positives
from stumpc.formats import importing
from stumpc.formats.files import read_limited
from stumpc.formats.samples import read_samples
from stumpc.model import (
    All,
    Column,
    Columns,
    Graph,
    Haar,
    InSet,
    Lbp,
    Less,
    Model,
    Rect,
    Sum,
    SuperTree,
    Threshold,
    Window,
    reference,
    stump,
)  # fmt: skip
from stumpc.model.validate import validate
from tests.random_models import random_samples

EDGE = Haar((Rect(0, 0, 4, 4, -1.0), Rect(0, 0, 2, 4, 2.0)))
STUMP = stump(Less(EDGE, 0.0), 1.0, -1.0)
LIGHTGBM = """tree
num_class=1
max_feature_idx=0
objective=binary sigmoid:1
feature_names=a
Tree=0
num_leaves=2
num_cat=1
split_feature=0
threshold=0
decision_type=1
left_child=-1
right_child=-2
leaf_value=1 -1
cat_boundaries=0 {}
cat_threshold={}
end of trees
"""


def cascade(stage):
    return Model(Window(4, 4, opencv_scan=True), All((Sum(()), stage)))


@pytest.mark.parametrize(
    ("stage", "passes"),
    [
        *(
            (Sum((STUMP,), -5.0, floors=(far,)), far < 0)
            for far in (math.inf, 1e300, -1e300, 3.4e38)
        ),
        (Sum((stump(Less(EDGE, 3.4028235e38), 1.0, -1.0),)), True),
    ],
)
@pytest.mark.filterwarnings("error")
def test_numbers_beyond_float32_are_written_to_the_same_effect(stage, passes, tmp_path):
    stumpc.write(cascade(stage), tmp_path / "far.xml")
    model = stumpc.read(tmp_path / "far.xml")
    outcome = reference.evaluate(model, random_samples(np.random.default_rng(0), model, 40))
    assert set(outcome.accepted[outcome.path > 0].tolist()) == {passes}


def test_no_cascade_is_written_that_could_not_be_read(tmp_path):
    with pytest.raises(Error, match=r"leaf or bias beyond 1e\+20"):
        stumpc.write(cascade(Sum((STUMP,), bias=1e30)), tmp_path / "huge.xml")


def test_packed_sets_are_counted_before_they_are_unpacked(tmp_path, monkeypatch):
    path = tmp_path / "sets.txt"
    path.write_text(LIGHTGBM.format(2, "5 1"))
    assert stumpc.read(path).rule.terms[0].nodes[0].test.members == {0, 2, 32}
    path.write_text(LIGHTGBM.format(700_000, "-1 " * 700_000))
    with pytest.raises(Error, match="limit of 20,000,000 members"):
        stumpc.read(path)
    term = stump(InSet(Lbp(0, 0, 1, 1), frozenset(range(200))), 1.0, -1.0)
    stumpc.write(Model(Window(3, 3, None, True), Sum((term,) * 2)), tmp_path / "lbp.xml")
    monkeypatch.setattr(importing, "MAX_PACKED_MEMBERS", 399)
    with pytest.raises(Error, match="limit of 399 members"):
        stumpc.read(tmp_path / "lbp.xml")


def test_sets_and_super_trees_that_need_huge_tables_are_refused():
    term = stump(InSet(Column(0), frozenset({65_535})), 1.0, -1.0)
    validate(Model(Columns(1), Sum((term,) * 7_000)))
    with pytest.raises(Error, match="sets need 524,288,000 bits"):
        validate(Model(Columns(1), Sum((term,) * 8_000)))
    tree = SuperTree(Sum(()), Graph((), (True,) * 30_000), (Graph((), (0.0,)),) * 20_000)
    with pytest.raises(Error, match="sets need 600,000,000 bits"):
        validate(Model(Columns(1), tree))


@pytest.mark.parametrize("scale", [0.0, 1e308, math.nan])
def test_a_link_scale_that_gives_no_chances_is_refused(scale):
    with pytest.raises(Error, match="link scale"):
        validate(Model(Columns(1), Sum(()), Threshold(link_scale=scale)))


def test_a_crowd_flag_saved_as_text_keeps_its_meaning(tmp_path):
    marks = [{"image_id": 1, "bbox": [0, 0, 4, 4], "iscrowd": flag} for flag in ("0", "1", None)]
    document = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": marks}
    (entry,) = read_coco(document, tmp_path / "a.json")
    assert [mark.ignored for mark in entry.annotations] == ["", "crowd", ""]


@pytest.mark.filterwarnings("error")
def test_a_score_too_large_to_scale_is_certain():
    rule = Sum((stump(Less(Column(0), 0.0), 1.0, -1.0),), floors=(1e308,))
    detector = stumpc.compile(Model(Columns(1), rule, Threshold(link_scale=2.0)), shape="small")
    assert detector.predict_proba([[1.0], [-1.0]]).tolist() == [[1, 0], [1, 0]]


def test_labels_of_any_shape_are_joined_across_files(tmp_path):
    np.savez(tmp_path / "one.npz", X=[[0.5]], y=1)
    np.savez(tmp_path / "two.npz", X=[[1.5], [2.5]], y=[[0], [1]])
    found = read_samples([tmp_path / "one.npz", tmp_path / "two.npz"], Columns(1))
    assert found.labels.tolist() == [1, 0, 1]


def test_reading_takes_memory_by_the_file_and_not_by_the_limit(tmp_path):
    (path := tmp_path / "list").write_bytes(content := bytes(range(256)) * 5000)
    assert read_limited(path, 1 << 60) == read_limited(path, len(content)) == content
    with pytest.raises(Error, match="limit of 1 MB"):
        read_limited(path, len(content) - 1)


def npz(member, patch=lambda archive: archive):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("images.npy", member)
    return patch(bytearray(file.getvalue()))


def with_byte(offset, value):
    """Changes a field of the archive's directory."""

    def patch(archive):
        archive[archive.index(b"PK\1\2") + offset] = value
        return archive

    return patch


@pytest.mark.parametrize(
    "content",
    [npz(b"\x93NUMPY\1\0\3\0{(\n"), npz(b"", with_byte(8, 1)), npz(b"", with_byte(10, 99))],
    ids=["unclosed header", "encrypted", "unknown compression"],
)
def test_a_damaged_archive_gets_one_line(content, tmp_path):
    (tmp_path / "crops.npz").write_bytes(content)
    with pytest.raises(Error, match=r"crops\.npz: this is not a NumPy file"):
        read_positives(tmp_path / "crops.npz")


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [(None, {}, "path of a file or folder, not NoneType"), ("out", {"name": 3}, "the name 3 must")],
)
@pytest.mark.parametrize("export", ["export", "export_library"])
def test_arguments_of_the_wrong_type(export, folder, options, cause):
    with pytest.raises(Error, match=cause):
        getattr(stumpc, export)(cascade(Sum(())), folder, **options)


def test_an_export_replaces_all_of_its_files_or_none(tmp_path):
    model = cascade(Sum((STUMP,)))
    source, header, example = stumpc.export(model, tmp_path)
    before = source.read_bytes(), header.read_bytes()
    example.unlink()
    os.mkfifo(example)
    with pytest.raises(Error, match=r"^\S*model_example\.c: this is a folder, a device or a pipe"):
        stumpc.export(replace(model, input=Window(9, 9)), tmp_path)
    assert (source.read_bytes(), header.read_bytes()) == before
    assert set(tmp_path.iterdir()) == {source, header, example} and example.is_fifo()


def test_a_loop_of_links_is_replaced_like_a_file(tmp_path):
    (tmp_path / "loop.json").symlink_to("loop.json")
    stumpc.write(cascade(Sum(())), tmp_path / "loop.json")
    assert stumpc.read(tmp_path / "loop.json") == cascade(Sum(()))
