import json

import pytest

from stumpc import Error
from stumpc.data.dataset import read_dataset
from stumpc.data.sources import read_positives
from tests.data import scenes
from tests.data.scenes import OBJECTS, WRITERS, found, photo, photos, put, voc_text


def boxes_of(path):
    return [box for own in found(read_dataset(path).samples()).values() for _, *box in own]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("write", WRITERS)
def test_a_folder_in_any_format_gives_its_boxes_and_classes(tmp_path, write, encoding):
    objects = {"é 1": OBJECTS["a"], **OBJECTS}
    write(tmp_path, objects)
    for file in tmp_path.rglob("*.*"):
        if file.suffix != ".jpg":
            file.write_bytes(file.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert found(read_positives(tmp_path, several=True)) == objects
    assert read_dataset(tmp_path).classes == ["cat", "dog"]
    assert found(read_positives(tmp_path, label="DOG"))["a"] == OBJECTS["a"][1:]


@pytest.mark.parametrize("write", WRITERS)
def test_empty_boxes_are_skipped_and_counted(tmp_path, write, caplog):
    write(tmp_path, OBJECTS | {"c": [("cat", 5, 5, 1 if write is scenes.voc else 0, 4)]})
    assert found(read_dataset(tmp_path).samples()) == OBJECTS
    assert "skipped 1 empty box" in caplog.text


@pytest.mark.parametrize(
    ("row", "more"),
    [
        ("0 0.25 0.5 0.25 0.5", ""),
        ("0.0\t0,25\t0,5\t0,25\t0,5", ""),
        ("0 0.25 0.5 0.25 0.5\n0 0.25 0.5 0.25 0.5", ""),
        ("0 0.125 0.25 0.375 0.3 0.2 0.75", ""),
        ("0 0.125 0.5 0.25 0.25 0.375 0.5 0.25 0.75", ""),
        ("0 0.25 0.5 0.25 0.5 0.9 0.9 2 0 0 0", ""),
        ("0 0.25 0.5 0.25 0.5 0.9 0.9 0.8 0.8", "kpt_shape: [2, 2]"),
    ],
    ids=["box", "commas", "repeated", "polygon", "oriented", "pose", "pose without visibility"],
)
def test_every_kind_of_yolo_row(tmp_path, row, more):
    photo(tmp_path / "images/a.jpg")
    put(tmp_path / "labels/a.txt", row)
    put(tmp_path / "data.yaml", f"train: images\nnames:\n  0: no\n{more}")
    assert found(read_dataset(tmp_path).samples()) == {"a": [("no", 5, 5, 10, 10)]}


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("0 10 10 5 5", "fractions of the image"),
        ("2 0.5 0.5 0.1 0.1", "no class 2; the names are cat, dog"),
        ("0 0.5 0.5 0.1 0.1 0.97", "a class and 4 numbers"),
        ("Car 0.0 0 1.5 3 4 9 9", "only numbers"),
    ],
)
def test_a_bad_yolo_row_is_named(tmp_path, row, complaint):
    scenes.yolo(tmp_path)
    put(tmp_path / "labels/b.txt", row)
    with pytest.raises(Error, match=rf"b\.txt: line 1: .*{complaint}"):
        read_dataset(tmp_path)


def test_labelme_shapes(tmp_path):
    shapes = [
        {"points": [[1, 2], [9, 4], [5, 8]]},
        {"shape_type": "circle", "points": [[10, 10], [13, 14]]},
        {"shape_type": "mask", "points": [[2, 2], [5, 6]]},
        {"shape_type": "rectangle", "points": [[0, 0], [2, 0], [2, 2], [0, 2]], "group_id": 0},
        {"shape_type": "polygon", "points": [[6, 6], [8, 6], [8, 9]], "group_id": 0},
        {"shape_type": "point", "points": [[30, 3]], "group_id": 0},
        {"label": "__ignore__", "points": [[1, 1], [3, 1], [3, 3]]},
    ]
    photo(tmp_path / "a.jpg")
    document = {"imagePath": "a.jpg", "shapes": [{"label": "cat"} | shape for shape in shapes]}
    path = put(tmp_path / "a.json", json.dumps(document))
    assert boxes_of(path) == [[1, 2, 8, 6], [5, 5, 10, 10], [2, 2, 4, 5], [0, 0, 8, 9]]
    assert read_positives(path)[0].ignored.tolist() == [[1, 1, 2, 2]]


def test_cvat_shapes(tmp_path):
    photo(tmp_path / "a.jpg")
    path = put(
        tmp_path / "annotations.xml",
        """<annotations><image name="a.jpg">
        <box label="a" xtl="10" ytl="8" xbr="20" ybr="12" rotation="90.0"/>
        <ellipse label="a" cx="10" cy="10" rx="4" ry="2" rotation="90"/>
        <polygon label="a" points="1,2;9,4;5.5,8"/>
        <mask label="a" rle="0, 6" left="3" top="4" width="2" height="3"/>
        <polyline label="b" points="1,2;9,4"/>
        <box label="a" xtl="1" ytl="1" xbr="5" ybr="5">
          <attribute name="Difficult">true</attribute>
        </box>
        </image></annotations>""",
    )
    assert boxes_of(path) == [[13, 5, 4, 10], [8, 6, 4, 8], [1, 2, 8, 6], [3, 4, 2, 3]]
    assert read_positives(path)[0].ignored_kinds.tolist() == ["difficult"]


def test_cvat_tracks_give_every_frame(tmp_path):
    for frame in range(3):
        photo(tmp_path / f"images/frame_{frame:06}.PNG")
    box = '<box frame="{}" outside="{}" xtl="1" ytl="2" xbr="5" ybr="9"/>'.format
    put(
        tmp_path / "annotations.xml",
        "<annotations><meta><job><start_frame>0</start_frame><stop_frame>2</stop_frame></job>"
        f"</meta><track label='cat'>{box(1, 0)}{box(2, 1)}</track></annotations>",
    )
    assert list(found(read_positives(tmp_path)).values()) == [[], [("cat", 1, 2, 4, 7)], []]


def test_coco_beside_its_captions_and_keypoints(tmp_path):
    scenes.coco(tmp_path)
    put(tmp_path / "annotations/keypoints.json", scenes.coco_text({"a": OBJECTS["a"][:1]}))
    captions = json.loads(scenes.coco_text(OBJECTS))
    captions["annotations"] = [{"image_id": "a", "caption": "A cat."}]
    put(tmp_path / "annotations/captions.json", json.dumps(captions))
    assert found(read_dataset(tmp_path).samples()) == OBJECTS
    put(tmp_path / "annotations/old.json", scenes.coco_text({"a": OBJECTS["b"]}))
    with pytest.raises(Error, match="give different boxes"):
        read_dataset(tmp_path).samples()


def test_a_coco_polygon_without_a_box(tmp_path):
    photo(tmp_path / "a.jpg")
    document = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "annotations": [{"image_id": "1", "bbox": [], "segmentation": [[1, 2, 9, 4, 5, 8]]}],
    }
    assert boxes_of(put(tmp_path / "a.json", json.dumps(document))) == [[1, 2, 8, 6]]


def test_a_folder_saved_half_as_voc_and_half_as_yolo(tmp_path):
    scenes.yolo(tmp_path, {"b": OBJECTS["b"], "c": []}, ".", ".")
    photos(tmp_path)
    put(tmp_path / "a.xml", voc_text("a.jpg", OBJECTS["a"]))
    assert found(read_dataset(tmp_path).samples()) == OBJECTS


def test_the_images_of_a_data_set_are_not_crops(tmp_path):
    scenes.yolo(tmp_path / "yolo")
    assert found(read_positives(tmp_path / "yolo/images", several=True)) == OBJECTS
    assert found(read_positives(tmp_path / "yolo/labels", several=True)) == OBJECTS
    for write, folder in (
        (scenes.voc, "JPEGImages"),
        (scenes.cvat, "images"),
        (scenes.coco, "photos"),
    ):
        write(tmp_path / write.__name__)
        with pytest.raises(Error, match="its images have annotations in"):
            read_positives(tmp_path / write.__name__ / folder)


def test_crops_beside_other_files_are_crops(tmp_path):
    photos(tmp_path)
    put(tmp_path / "README.txt", "Taken in 2020.\n")
    put(tmp_path / "model.json", '{"format": "stumpc"}')
    put(tmp_path / "cascade.xml", "<opencv_storage/>")
    put(tmp_path / "weights.dat", b"\0\1\2")
    put(tmp_path / "sources.csv", "image,author\na.jpg,me\n")
    assert [picture.boxes for picture in read_positives(tmp_path)] == [None] * 3


def test_a_table_is_found_with_its_columns_in_any_order(tmp_path):
    photos(tmp_path, "a")
    put(tmp_path / "boxes.csv", "h,w,y,x,label,image\n12,10,3,2,cat,a.jpg\n")
    assert found(read_dataset(tmp_path).samples()) == {"a": [("cat", 2, 3, 10, 12)]}


@pytest.mark.parametrize(
    ("write", "name"), [(scenes.voc, "Annotations/a.xml"), (scenes.labelme, "a.json")]
)
def test_an_annotation_file_left_empty_is_refused(tmp_path, write, name):
    write(tmp_path)
    put(tmp_path / name)
    with pytest.raises(Error, match=f"{name}: the file is empty"):
        read_dataset(tmp_path)
