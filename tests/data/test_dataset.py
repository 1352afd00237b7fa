import json
import unicodedata

import numpy as np
import pytest
from PIL import Image

from stumpc import Error
from stumpc.data.dataset import read_dataset
from stumpc.data.sources import read_backgrounds, read_positives
from tests.data import scenes
from tests.data.scenes import OBJECTS, coco_text, found, photo, photos, put, voc_text

TRAIN, HELD_OUT = {"a": OBJECTS["a"], "c": []}, {"b": OBJECTS["b"]}


def ultralytics(folder):
    scenes.yolo(folder, TRAIN, "images/train", "labels/train")
    scenes.yolo(folder, HELD_OUT, "images/val", "labels/val")
    (folder / "labels/train/c.txt").unlink()
    text = "path: ../datasets/pets\ntrain: [images/train]\nval: images/val\ntest:\n"
    return put(folder / "pets.yaml", text + "names:\n  0: cat\n  1: dog\n")


def roboflow(folder):
    scenes.yolo(folder, TRAIN, "train/images", "train/labels")
    scenes.yolo(folder, HELD_OUT, "valid/images", "valid/labels")
    text = "train: ../train/images\nval: C:\\pets\\valid\\images\ntest: ../test/images\n"
    return put(folder / "data.yaml", text + "nc: 2\nnames: ['cat', 'dog']\n")


def without_description(folder):
    roboflow(folder).unlink()
    return folder


def darknet(folder):
    scenes.darknet(folder)
    (folder / "obj/classes.txt").rename(folder / "obj.names")
    put(folder / "train.txt", "data/obj/a.jpg\n/content/data/obj/c.jpg\n")
    put(folder / "test.txt", "./obj/b.jpg\n")
    text = "classes = 2\ntrain = data/train.txt\nvalid = data/test.txt\nnames = data/obj.names\n"
    return put(folder / "obj.data", text)


def darknet_lists(folder):
    darknet(folder).unlink()
    (folder / "obj/c.txt").unlink()
    return folder


def image_sets(folder):
    scenes.voc(folder / "VOC2007")
    lists = {"Main/train": "a\nc", "Main/trainval": "a\nb\nc", "Main/val": "b", "Main/test": "z"}
    for name, text in (lists | {"Main/cat_train": "a  1\nc -1", "Layout/train": "b 1"}).items():
        put(folder / f"VOC2007/ImageSets/{name}.txt", text)
    return folder


def coco_years(folder):
    for name, part in ("train2017", TRAIN), ("val2017", HELD_OUT):
        photos(folder / name)  # the same names in both
        put(folder / f"annotations/instances_{name}.json", coco_text(part))
    return folder


def ultralytics_datasets(folder):
    roboflow(folder / "datasets").unlink()
    for names in folder.rglob("classes.txt"):
        names.unlink()
    return put(
        folder / "data.yaml", "train: ./train/images\nval: ./valid/images\nnames: [cat, dog]"
    )


def edge_impulse(folder):
    files = []
    for category, part in ("training", TRAIN), ("testing", HELD_OUT):
        scenes.edge_impulse(folder / category, part)
        for name, own in part.items():
            boxes = scenes.edge_impulse_boxes(own)
            files += [
                {"path": f"{category}/{name}.jpg", "category": category, "boundingBoxes": boxes}
            ]
    return put(folder / "info.labels", json.dumps({"version": 1, "files": files}))


def create_ml(folder):
    scenes.create_ml(folder / "train", TRAIN)
    scenes.create_ml(folder / "valid", HELD_OUT)
    return folder


def folders(folder):
    scenes.labelme(folder / "Training", TRAIN)
    scenes.labelme(folder / "Testing", HELD_OUT)
    return folder


@pytest.mark.parametrize(
    "write",
    [
        ultralytics,
        roboflow,
        without_description,
        darknet,
        darknet_lists,
        image_sets,
        coco_years,
        folders,
        ultralytics_datasets,
        edge_impulse,
        create_ml,
    ],
)
def test_splits_in_each_layout(tmp_path_factory, write):
    folder = tmp_path_factory.mktemp("pets")
    for path in write(folder), folder:
        dataset = read_dataset(path)
        assert found(read_positives(path, several=True)) == TRAIN
        assert found(dataset.samples(dataset.held_out_split())) == HELD_OUT
        assert found(read_positives(path, split="all", several=True)) == OBJECTS
    with pytest.raises(Error, match="no split named 'dev'; choose with --split from"):
        dataset.samples("dev")


def test_images_of_one_name_go_with_their_own_split(tmp_path):
    dataset = read_dataset(coco_years(tmp_path) / "annotations/instances_val2017.json")
    assert dataset.samples()[0].source.parent.name == "val2017"


def test_one_list_stands_for_its_split(tmp_path):
    image_sets(tmp_path / "voc")
    darknet(tmp_path / "yolo")
    for name in "voc/VOC2007/ImageSets/Main/train.txt", "yolo/train.txt":
        assert found(read_positives(tmp_path / name, several=True)) == TRAIN


def test_a_test_split_is_not_trained_on(tmp_path):
    scenes.labelme(tmp_path / "test")
    with pytest.raises(Error, match="no training split"):
        read_positives(tmp_path, label="cat")


def test_published_blood_cells(shared):
    dataset = read_dataset(shared / "data/bccd")
    assert dataset.classes == ["Platelets", "RBC", "WBC"]
    splits = dataset.training_split(), dataset.held_out_split()
    assert [len(dataset.samples(split)) for split in splits] == [205, 72]


@pytest.mark.parametrize("turn", range(1, 9))
def test_boxes_drawn_before_the_exif_rotation_are_turned(tmp_path, turn):
    """The quarter-turned image tells how the other's boxes were drawn."""
    stored, exif = np.zeros((20, 40), np.uint8), Image.Exif()
    stored[3:15, 2:12], exif[274] = 255, turn
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    photo(tmp_path / "b.jpg", turn=6)
    path = put(tmp_path / "c.json", coco_text({"a": OBJECTS["a"][:1], "b": OBJECTS["b"]}))
    picture = read_positives(path)[0]
    x, y, width, height = picture.boxes[0].astype(int)
    assert (
        picture.pixels()[y : y + height, x : x + width].sum()
        == stored.sum()
        == 255 * width * height
    )


def test_boxes_drawn_after_the_exif_rotation_stay(tmp_path):
    photo(tmp_path / "a.jpg", (20, 40), turn=6)
    path = put(tmp_path / "a.xml", voc_text("a.jpg", OBJECTS["a"]))
    assert found(read_dataset(path).samples()) == {"a": OBJECTS["a"]}
    path = put(tmp_path / "a.txt", scenes.yolo_text(OBJECTS["b"]))
    assert read_positives(path)[0].boxes.tolist() == [[0, 0, 30, 20]]


@pytest.mark.parametrize("write", [scenes.voc, scenes.coco, scenes.labelme, scenes.cvat])
@pytest.mark.parametrize("size", [(20, 40), (80, 40)])
def test_a_size_that_fits_neither_is_refused(tmp_path, write, size):
    write(tmp_path)
    photo(next(tmp_path.rglob("b.jpg")), size)
    with pytest.raises(Error, match=rf"b\.jpg is {size[0]}x{size[1]}, but .* 40x20"):
        read_dataset(tmp_path).samples()


def test_a_table_may_state_the_size_of_the_image_or_of_the_box(tmp_path):
    photo(tmp_path / "a.jpg")
    rows = "filename,width,height,xmin,ymin,xmax,ymax\na.jpg,{},2,3,12,15\n".format
    assert read_positives(put(tmp_path / "a.csv", rows("10,12")))[0].boxes.shape == (1, 4)
    with pytest.raises(Error, match="80x40"):
        read_positives(put(tmp_path / "a.csv", rows("80,40")))


@pytest.mark.parametrize(
    ("named", "actual"),
    [
        ("/home/me/shots/a.jpg", "new/a.jpg"),
        ("D:\\shots\\a.jpg", "a.jpg"),
        ("IMG.JPG", "img.jpg"),
        ("a.png", "images/a.jpg"),
        ("é.jpg", unicodedata.normalize("NFD", "é.jpg")),
        ("old/day/1.jpg", "new/day/1.jpg"),
    ],
)
def test_a_moved_image_is_found(tmp_path, named, actual):
    photo(tmp_path / "new/night/1.jpg")
    path = photo(tmp_path / actual)
    assert read_positives(put(tmp_path / "info.dat", f"{named} 1 1 1 5 5"))[0].source == path
    assert read_backgrounds(put(tmp_path / "bg.txt", named))[0].source == path


@pytest.mark.parametrize(
    ("names", "actual", "complaint"),
    [
        (["1.jpg"], ["day/1.jpg", "night/1.jpg"], "could be any of"),
        (["day/1.jpg", "night/1.jpg"], ["day/1.jpg"], "could be either of"),
        (["train/1.jpg"], ["test/1.jpg"], "cannot find"),
        (["1.jpg"], ["masks/1.png"], "cannot find"),
    ],
)
def test_an_image_is_not_guessed(tmp_path, names, actual, complaint):
    for name in actual:
        photo(tmp_path / name)
    with pytest.raises(Error, match=complaint):
        read_positives(put(tmp_path / "info.dat", "".join(f"{n} 1 1 1 5 5\n" for n in names)))


def test_a_yolo_label_whose_image_is_gone_takes_no_other(tmp_path, caplog):
    scenes.yolo(tmp_path, OBJECTS, "images/train", "labels/train")
    (tmp_path / "images/val").mkdir()
    (tmp_path / "images/train/b.jpg").rename(tmp_path / "images/val/b.jpg")
    assert found(read_positives(tmp_path, several=True)) == TRAIN
    assert "their images are gone: b.txt" in caplog.text


def test_renamed_pairs_go_by_their_file_names(tmp_path):
    scenes.voc(tmp_path)
    put(tmp_path / "Annotations/a.xml", voc_text("b.jpg", OBJECTS["a"]))
    put(tmp_path / "Annotations/b.xml", voc_text("IMG_7.png", OBJECTS["b"], size=(0, 0)))
    (tmp_path / "Annotations/c.xml").rename(tmp_path / "Annotations/other.xml")
    assert found(read_dataset(tmp_path).samples()) == OBJECTS


def test_a_folder_takes_its_names_only_from_a_description_of_itself(tmp_path):
    description = ultralytics_datasets(tmp_path)
    assert read_dataset(tmp_path / "datasets").classes == ["cat", "dog"]
    scenes.yolo(tmp_path / "other")
    put(description, "train: other/images\nnames: [car, bus]")
    assert read_dataset(tmp_path / "datasets").classes == ["0", "1"]


@pytest.mark.parametrize("label", ["0a1b2c3d-My_b_1", "0a1b2c3d__My%20b%20(1)", "my b (1).jpg"])
def test_a_description_finds_labels_that_were_renamed(tmp_path, label):
    for name in "My b (1)", "20240101-cam":
        photo(tmp_path / f"images/{name}.jpg")
    for name in label, "20240102-cam":
        put(tmp_path / f"labels/{name}.txt", scenes.yolo_text(OBJECTS["b"]))
    path = put(tmp_path / "data.yaml", "train: images\nnames: [cat]")
    assert found(read_dataset(path).samples()) == {"My b (1)": OBJECTS["b"], "20240101-cam": []}


def test_two_photos_of_one_name_do_not_share_a_label_file(tmp_path):
    scenes.yolo(tmp_path, HELD_OUT)
    Image.new("L", (9, 9)).save(tmp_path / "images/b.jfif", "JPEG")
    assert [sample.source.name for sample in read_dataset(tmp_path).samples()] == ["b.jpg"]
    put(tmp_path / "data.yaml", "train: images\nnames: [cat]")
    assert [sample.source.name for sample in read_dataset(tmp_path).samples()] == ["b.jpg"]


def test_an_exif_block_after_the_pixels_counts_as_for_the_decoder(tmp_path):
    content = photo(tmp_path / "images/b.png", (20, 40), turn=6).read_bytes()
    exif, pixels = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    late = content[:exif] + content[pixels:-12] + content[exif:pixels] + content[-12:]
    put(tmp_path / "images/b.png", late)
    put(tmp_path / "labels/b.txt", scenes.yolo_text(OBJECTS["b"]))
    sample = read_dataset(tmp_path).samples()[0]
    assert (sample.pixels().shape, sample.boxes.tolist()) == ((20, 40), [[0, 0, 30, 20]])


@pytest.mark.parametrize("write", [w for w in scenes.WRITERS if w is not scenes.imglab])
def test_every_format_puts_boxes_on_the_upright_photo(tmp_path, write):
    write(tmp_path)
    for image in tmp_path.rglob("*.jpg"):
        photo(image, (20, 40), turn=6)
    assert found(read_dataset(tmp_path).samples()) == OBJECTS


@pytest.mark.parametrize(
    "write", [scenes.voc, scenes.label_studio, scenes.create_ml, scenes.edge_impulse, scenes.via]
)
def test_boxes_that_fit_only_the_stored_photo_are_turned_with_it(tmp_path, write):
    write(tmp_path, {"a": [("dog", 26, 5, 8, 4)]})
    photo(next(tmp_path.rglob("a.jpg")), turn=6)
    assert found(read_dataset(tmp_path).samples()) == {"a": [("dog", 11, 26, 4, 8)]}
