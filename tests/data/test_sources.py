import json
import struct

import numpy as np
import pytest
from PIL import Image

from stumpc import Error
from stumpc.data.readers.opencv_lists import read_image_list, read_info
from stumpc.data.sources import read_annotations, read_backgrounds, read_positives
from stumpc.formats.patches import read_vec

BOXES = {"a b.png": [[2, 3, 10, 12], [20, 5, 8, 8]], "c.png": [[0, 0, 30, 20]]}
ROWS = "a b.png,2,3,10,12\na b.png,20,5,8,8\nc.png,0,0,30,20\n"
CSV = "image,x,y,width,height\n" + ROWS
PATCHES = np.random.default_rng(0).integers(0, 256, (5, 4, 6), np.uint8)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in BOXES:
        Image.new("L", (40, 30)).save(tmp_path / "images" / name)
    return tmp_path


def written(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def boxes_in(path, **options):
    return {p.source.name: p.boxes.tolist() for p in read_annotations(path, **options)}


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        ROWS,
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "Image, X, Y, Width, HEIGHT\n" + ROWS,
        CSV.replace("\n", "\n,,,,\n\n"),
        "Boxes of the first batch\n\n" + CSV,
        CSV.replace(",", ";").replace(";10;", ";10,0;"),
        "filename,width,height,class,xmin,ymin,xmax,ymax\na b.png,40,30,cat,2,3,12,15\n"
        "a b.png,40,30,Cat,20,5,28,13\nimages\\c.png,40,30,cat,0,0,30,20\n",
    ],
)
def test_a_boxes_csv_reads_the_same_however_it_was_saved(folder, text):
    assert boxes_in(written(folder / "boxes.CSV", text)) == BOXES


def test_a_row_without_a_box_names_an_empty_image(folder):
    path = written(folder / "boxes.csv", "image,x,y,width,height\nc.png,,,,\n")
    assert boxes_in(path) == {"c.png": []}


def test_coco_takes_one_label_and_sets_crowds_aside(folder):
    entries = [(1, BOXES["a b.png"][0], 7, 0), (1, BOXES["a b.png"][1], 7, 0)]
    entries += [(2, BOXES["c.png"][0], 7, 0), (2, [1, 1, 5, 5], 7, 1), (2, [2, 2, 6, 6], 8, 0)]
    document = {
        "images": [{"id": 1, "file_name": "a b.png"}, {"id": 2, "file_name": "c.png"}],
        "categories": [{"id": 7, "name": "cat"}, {"id": 8, "name": "dog"}],
        "annotations": [
            dict(zip(("image_id", "bbox", "category_id", "iscrowd"), entry, strict=True))
            for entry in entries
        ],
    }
    path = written(folder / "coco.json", json.dumps(document))
    assert boxes_in(path, label="Cat") == BOXES
    assert read_annotations(path, "cat")[1].ignored.tolist() == [[1, 1, 5, 5]]
    with pytest.raises(Error, match="--label: cat, dog"):
        read_annotations(path)
    with pytest.raises(Error, match="no box has the label 'cow'"):
        read_annotations(path, "cow")


def test_voc_counts_pixels_from_one(folder):
    (folder / "Annotations").mkdir()
    for name, boxes in BOXES.items():
        objects = "".join(
            f"<object><name>cat</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
            f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for x, y, w, h in boxes
        )
        text = f"<annotation><filename>{name}</filename>{objects}</annotation>"
        written(folder / "Annotations" / f"{name}.xml", text)
    assert boxes_in(folder) == boxes_in(folder / "Annotations") == BOXES


def test_opencv_lists_as_they_are_typed(folder):
    info = "images\\a b.png 2  2 3 10 12   20 5 8 8 \r\n\r\nimages/c.png\t1 0 0 30 20"
    assert boxes_in(written(folder / "info.dat", info)) == BOXES
    listing = written(folder / "bg.txt", "\ufeff# mine\r\nimages\\c.png \r\n\r\nimages/a b.png\r\n")
    assert [p.source.name for p in read_backgrounds(listing)] == ["c.png", "a b.png"]


def test_a_vec_file_is_counted_by_its_length(tmp_path):
    body = b"".join(b"\0" + patch.astype("<i2").tobytes() for patch in PATCHES)
    path = written(tmp_path / "crops.vec", struct.pack("<iihh", 1000, 24, 0, 0) + body)
    assert np.array_equal([p.pixels() for p in read_positives(path, (6, 4))], PATCHES)
    with pytest.raises(Error, match=r"crops\.vec: its samples have 24 pixels, not 24x24"):
        read_positives(path)


def test_one_npz_gives_positives_and_negatives(tmp_path):
    np.savez(tmp_path / "set.npz", images=PATCHES[:2], negatives=PATCHES[2:])
    assert np.array_equal([p.pixels() for p in read_positives(tmp_path / "set.npz")], PATCHES[:2])
    assert np.array_equal([p.pixels() for p in read_backgrounds(tmp_path / "set.npz")], PATCHES[2:])
    np.savez(tmp_path / "objects.npz", images=np.array([{}]))
    with pytest.raises(Error, match="not a NumPy file of plain arrays"):
        read_positives(tmp_path / "objects.npz")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("b.csv", CSV + "gone.png,1,1,5,5\nlost.png,1,1,5,5", "cannot find gone.png, lost.png"),
        ("b.csv", CSV + "c.png,1,1,-2,5", "line 5: a box is -2 wide"),
        ("b.csv", CSV + "c.png,1,1,,5", "line 5: a box has a coordinate that is not a number"),
        ("b.csv", "image,x,y\nc.png,1,1", "expected the columns image, x, y, width and height"),
        ("b.csv", "image,x,y,w,h\nc.png,0.1,0.1,0.5,0.5", "not fractions"),
        ("b.dat", "c.png 2 1 1 5 5", "line 1: 2 boxes need 8 numbers, not 4"),
        ("b.json", '{"images": []}', "'annotations' is missing"),
        ("b.json", "[" * 2_000_000, "nested too deeply"),
        ("b.xml", "<annotation>", "not well-formed"),
        ("b.xml", "<opencv_storage/>", "<opencv_storage> starts no Pascal VOC, CVAT or imglab"),
        ("b.npz", "junk", "not a NumPy file"),
        ("b.vec", "junk", "too short"),
    ],
)
def test_bad_files_are_named_with_the_cause(folder, name, text, complaint):
    with pytest.raises(Error, match=complaint) as raised:
        read_positives(written(folder / name, text))
    assert str(raised.value).count(name) == 1


def test_published_training_files(shared):
    folder = shared / "cascades"
    assert read_vec(folder / "limestone.vec", 24, 24).shape == (253, 24, 24)
    assert read_vec(folder / "plasmodium.vec", 40, 40).shape == (165, 40, 40)
    assert read_info(folder / "limestone_info.dat")[0].annotations[1].box == (923, 1, 91, 48)
    assert read_info(folder / "plasmodium_info.dat")[0].annotations[0].box == (833, 608, 40, 40)
    assert read_image_list(folder / "cans_bg.txt")[0] == r"dataset\negatives\imagem_0.jpg"
