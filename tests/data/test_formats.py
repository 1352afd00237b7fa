import json
import math
from pathlib import Path

import numpy as np
import pytest

from stumpc import Error
from stumpc.data.dataset import read_dataset
from stumpc.data.samples import classes_of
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
        ("0 0.25 0.5 0.25 0.5 0.2 0.4 1 0 0 0", ""),
    ],
    ids=[
        "box",
        "commas",
        "repeated",
        "polygon",
        "oriented",
        "pose",
        "pose without visibility",
        "hidden pose",
    ],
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


def test_a_folder_with_a_table_of_its_name_is_not_crops(tmp_path):
    photos(tmp_path / "train")
    put(tmp_path / "train.csv", "train/a.jpg,1,1,5,5\n")
    with pytest.raises(Error, match=r"its images have annotations in .*train\.csv"):
        read_positives(tmp_path / "train")


def test_crops_beside_other_files_are_crops(tmp_path):
    photos(tmp_path)
    put(tmp_path / "README.txt", "Taken in 2020.\n")
    put(tmp_path / "model.json", '{"format": "stumpc"}')
    put(tmp_path / "cascade.xml", "<opencv_storage/>")
    put(tmp_path / "weights.dat", b"\0\1\2")
    put(tmp_path / "net.onnx", b"\1\2 bbox \3 1 2 3 4")
    put(tmp_path / "cars.h", "/* A bounding box. */ enum { A = 1, B = 2, C = 3, D = 4 };")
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


def test_a_yolo_polygon_on_the_edges_is_no_pose(tmp_path):
    photo(tmp_path / "a.jpg")
    assert boxes_of(put(tmp_path / "a.txt", "0 0.8 0 0.7 0.2 0.8 0.5 1 0.6 1 0")) == [
        [28, 0, 12, 12]
    ]


def test_keypoints_join_the_boxes_of_another_coco_file(tmp_path):
    scenes.coco(tmp_path)
    document = json.loads(scenes.coco_text({"a": OBJECTS["a"][:1]}))
    document["annotations"][0]["keypoints"] = [4, 5, 2]
    put(tmp_path / "annotations/person_keypoints.json", json.dumps(document))
    document["annotations"] = [{"image_id": "a", "segments_info": []}]
    put(tmp_path / "annotations/panoptic.json", json.dumps(document))
    samples = read_dataset(tmp_path).samples()
    assert found(samples) == OBJECTS
    assert samples[0].landmarks[0].tolist() == [[4, 5]]


def test_only_a_cvat_frame_without_boxes_may_be_gone(tmp_path):
    image = photo(tmp_path / "images/frame_000001.png")
    photo(tmp_path / "images/frame_000002.png")
    put(
        tmp_path / "annotations.xml",
        "<annotations><meta><job><start_frame>0</start_frame><stop_frame>2</stop_frame></job></meta>"
        "<track label='cat'><box frame='1' xtl='1' ytl='2' xbr='5' ybr='9'/></track></annotations>",
    )
    assert list(found(read_positives(tmp_path))) == ["frame_000001", "frame_000002"]
    image.unlink()
    with pytest.raises(Error, match="cannot find frame_000001"):
        read_positives(tmp_path)


def numbered_apart(names):
    coco = json.loads(scenes.coco_text({"a": [(1, 2, 3, 4, 5), (2, 6, 7, 8, 9)]}))
    coco["categories"] = [{"id": 0, "name": names[0], "supercategory": "none"}] + [
        {"id": n, "name": name, "supercategory": names[0]} for n, name in enumerate(names, 1)
    ]
    rows = "image,x,y,w,h,class_id,label\na.jpg,2,3,4,5,1,{}\na.jpg,6,7,8,9,2,{}".format(*names)
    yolo = {"a.txt": "1 .5 .5 .2 .2\n2 .6 .6 .2 .2", "classes.txt": "\n".join(["unused", *names])}
    return [{"coco.json": json.dumps(coco)}, {"boxes.csv": rows}, yolo]


@pytest.mark.parametrize("form", range(3), ids=["COCO", "CSV", "YOLO"])
@pytest.mark.parametrize(
    ("names", "classes"),
    [(["k", "K"], ["k", "K"]), (["a_b", "a b"], ["a_b", "a b"]), (["k", "k"], ["k", "k (2)"])],
)
def test_classes_that_are_numbered_apart_stay_apart_and_in_order(tmp_path, form, names, classes):
    photo(tmp_path / "a.jpg")
    for name, text in numbered_apart(names)[form].items():
        put(tmp_path / name, text)
    assert classes_of(read_positives(tmp_path, several=True)) == classes
    for name in classes:
        assert read_positives(tmp_path, label=name)[0].labels.tolist() == [name]


def test_labels_that_were_typed_in_another_case_are_one_class(tmp_path):
    scenes.voc(tmp_path, {"a": [("cat", 2, 3, 4, 5)] * 2 + [("Cat", 6, 7, 8, 9)]})
    assert read_dataset(tmp_path).classes == ["cat"]


def test_an_accent_as_macos_stores_it_is_the_same_letter(tmp_path):
    scenes.create_ml(tmp_path, {"a": [("e\u0301clair", 2, 3, 4, 5)]})
    assert read_dataset(tmp_path).classes == ["\u00e9clair"]


def rotated_boxes():
    """A box of 10x5 about (20, 10), turned so that the cosine is 0.8 and the sine 0.6."""
    angle, box = math.degrees(math.atan2(3, 4)), ("cat", 15, 7.5, 10, 5)
    coco = json.loads(scenes.coco_text({"a": [box]}))
    coco["annotations"][0]["attributes"] = {"rotation": angle}
    attribute = f"<attribute><name>rotation</name><value>{angle}</value></attribute>"
    turned = f"<cx>20</cx><cy>10</cy><w>10</w><h>5</h><angle>{math.radians(angle)}</angle>"
    region = scenes.label_studio_regions([("cat", 17.5, 5, 10, 5)])[0] | {"rotation": angle}
    corners = np.array([[17.5, 5], [25.5, 11], [22.5, 15], [14.5, 9]]) / (40, 20)
    return {
        "coco.json": json.dumps(coco),
        "voc.xml": voc_text("a.jpg", [box], more=f"<attributes>{attribute}</attributes>"),
        "a.xml": f"<annotation><object><robndbox>{turned}</robndbox></object></annotation>",
        "cvat.xml": "<annotations><image name='a.jpg'>"
        f"<box xtl='15' ytl='7.5' xbr='25' ybr='12.5' rotation='{angle}'/></image></annotations>",
        "label_studio.json": json.dumps([scenes.label_studio_task("a.jpg", [region])]),
        "a.txt": " ".join(map(str, [0, *corners.flat])),
    }


@pytest.mark.parametrize("name", rotated_boxes())
def test_a_rotated_box_means_the_same_in_every_format(tmp_path, name):
    photo(tmp_path / "a.jpg")
    assert boxes_of(put(tmp_path / name, rotated_boxes()[name])) == [[14.5, 5, 11, 10]]


def test_label_studio_shapes(tmp_path):
    photo(tmp_path / "my photos/a.jpg")
    rectangle = {"x": 10, "y": 10, "width": 25, "height": 50}
    values = [
        rectangle,
        rectangle | {"labels": ["cat"]},
        rectangle | {"text": ["Tom"]},
        {"points": [[5, 10], [25, 20], [10, 40]], "polygonlabels": ["dog"]},
        {"x": 50, "y": 50, "radiusX": 10, "radiusY": 10, "rotation": 90, "ellipselabels": ["Cat"]},
        {"x": 5, "y": 5, "width": 0.3, "keypointlabels": ["eye"]},
        {"choices": ["night"]},
    ]
    task = scenes.label_studio_task("/data/local-files/?d=my%20photos/a.jpg", values)
    assert found(read_dataset(put(tmp_path / "p.json", json.dumps([task]))).samples()) == {
        "a": [("cat", 4, 2, 10, 10), ("dog", 2, 2, 8, 6), ("Cat", 18, 6, 4, 8)]
    }


def test_label_studio_gives_the_newest_work_and_no_open_task(tmp_path):
    def task(name, boxes, **more):
        return scenes.label_studio_task(f"{name}.jpg", scenes.label_studio_regions(boxes), **more)

    photos(tmp_path)
    twice = task("a", OBJECTS["a"], created_at="2024-02")
    twice["annotations"] += task("a", OBJECTS["b"], created_at="2024-01")["annotations"]
    tasks = [twice, task("b", [], was_cancelled=True), task("c", []) | {"annotations": []}]
    put(tmp_path / "p.json", json.dumps(tasks))
    assert found(read_dataset(tmp_path).samples()) == {"a": OBJECTS["a"]}


def test_via_shapes_and_attributes(tmp_path):
    shapes = [
        {"name": "polygon", "all_points_x": [1, 9, 5], "all_points_y": [2, 4, 8]},
        {"name": "circle", "cx": 10, "cy": 10, "r": 5},
        {"name": "ellipse", "cx": 10, "cy": 10, "rx": 4, "ry": 2, "theta": math.pi / 2},
        {"name": "point", "cx": 1, "cy": 1},
    ]

    def read(**attributes):
        regions = [{"shape_attributes": s, "region_attributes": attributes} for s in shapes]
        document = {"a.jpg99": {"filename": "a.jpg", "regions": regions}}
        return found(read_dataset(put(tmp_path / "via.json", json.dumps(document))).samples())["a"]

    photo(tmp_path / "a.jpg")
    assert read() == [("", 1, 2, 8, 6), ("", 5, 5, 10, 10), ("", 8, 6, 4, 8)]
    assert read(name="Tom", type="cat")[0][0] == read(kind={"cat": True}, note="")[0][0] == "cat"
    with pytest.raises(Error, match="any of the attributes colour, kind could be the class"):
        read(kind="cat", colour="red")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("images/a.txt", "Car 0.0 0 1.5 3 4 9 9"),
        ("images/gt_a.txt", "1,2,9,2,9,8,1,8,word"),
        ("ann/a.jpg.json", '{"objects": [{"points": {"exterior": [[1, 2], [9, 8]]}}]}'),
        ("images/metadata.jsonl", '{"file_name": "a.jpg", "objects": {"at": [[1, 2, 9, 8]]}}'),
        ("all.txt", "shots/a.jpg\n1\n1 2 9 8 0 0\n"),
        ("images/_annotations.txt", "a.jpg 1,2,9,8,0"),
        ("images/notes.yaml", "7: {bbox: [1, 2, 9, 8]}"),
        ("images/part.tfrecord", b"\0\1"),
        ("masks/a.png", b""),
        ("images/a_mask.png", b""),
        ("images/a.npy", b"\0\1"),
        ("annotations.xlsx", b"\0\1"),
    ],
)
def test_photos_with_unknown_annotations_are_not_crops(tmp_path, name, content):
    photos(tmp_path / "images")
    put(tmp_path / name, content)
    for folder in tmp_path, tmp_path / "images":
        with pytest.raises(Error, match=Path(name).name):
            read_positives(folder)


@pytest.mark.parametrize("write", [scenes.label_studio_csv, scenes.via_csv])
def test_a_cell_that_lost_its_json_is_named(tmp_path, write):
    write(tmp_path)
    path = next(tmp_path.glob("*.csv"))
    put(path, path.read_text().replace('""x""', "x", 1))
    with pytest.raises(Error, match="line 2: expected JSON"):
        read_dataset(tmp_path)


def test_via_3_shapes_and_checkboxes(tmp_path):
    scenes.via_3(tmp_path, {"a": []})
    project = json.loads((tmp_path / "project.json").read_text())
    shapes = [[3, 9, 9, 4], [4, 9, 9, 4, 2], [8, 1, 5, 4, 2, 9, 6, 3, 8], [9, 13, 14, 5, 10, 10, 5]]
    project["metadata"] = {
        str(n): {"vid": "a", "z": [], "xy": xy, "av": {"1": "1,0"}} for n, xy in enumerate(shapes)
    }
    path = put(tmp_path / "project.json", json.dumps(project))
    assert boxes_of(path) == [[5, 5, 8, 8], [5, 7, 8, 4], [1, 2, 8, 6], [5, 5, 10, 10]]
    assert read_dataset(path).classes == ["cat+dog"]


def test_label_studio_as_a_storage_holds_it_with_classes_as_choices(tmp_path):
    photos(tmp_path, "a")
    rectangle = {"x": 10, "y": 10, "width": 25, "height": 50}
    task = scenes.label_studio_task("s3://b/a.jpg", [rectangle, rectangle | {"choices": ["cat"]}])
    put(tmp_path / "7.json", json.dumps(task["annotations"][0] | {"task": {"data": task["data"]}}))
    assert found(read_dataset(tmp_path).samples()) == {"a": [("cat", 4, 2, 10, 10)]}


def test_create_ml_files_of_one_image_keep_their_splits(tmp_path):
    photos(tmp_path)
    train = [scenes.create_ml_item("a", OBJECTS["a"], ("path", "annotations")), {"path": "c.jpg"}]
    put(tmp_path / "train.json", json.dumps(train))
    put(tmp_path / "test.json", json.dumps([scenes.create_ml_item("b", OBJECTS["b"])]))
    assert found(read_positives(tmp_path, several=True)) == {"a": OBJECTS["a"], "c": []}


def test_another_formats_key_does_not_hide_coco(tmp_path):
    photos(tmp_path)
    put(tmp_path / "r.json", scenes.coco_text(OBJECTS).replace('"bbox"', '"lead_time": 3, "bbox"'))
    assert found(read_dataset(tmp_path).samples()) == OBJECTS


def test_two_label_studio_tasks_of_one_image_lose_no_boxes(tmp_path):
    def read(*names):
        regions = (scenes.label_studio_regions(OBJECTS[name]) for name in names)
        tasks = [scenes.label_studio_task("a.jpg", own) for own in regions]
        return found(read_dataset(put(tmp_path / "p.json", json.dumps(tasks))).samples())

    photos(tmp_path, "a")
    assert read(*"cac") == read(*"aa") == {"a": OBJECTS["a"]}
    with pytest.raises(Error, match="task 2 and an earlier one give different boxes"):
        read(*"ab")
