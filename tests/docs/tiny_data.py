"""A few items of each public data set, laid out as STUMPC_DATA is."""

import shutil

import numpy as np
from PIL import Image

_PATCHES, _BACKGROUNDS, _FRAMES = 200, 10, 4


def write_tiny_data(shared, folder):
    source, tiny = shared / "data", folder / "data"
    (folder / "cascades").symlink_to(shared / "cascades")
    for path in [*source.glob("faces/**/*.npz"), source / "uiuc_cars/train.npz"]:
        _some_rows(path, tiny / path.relative_to(source), _PATCHES)
    for path in source.glob("faces/fairface_colour/*_00.jpg"):
        shutil.copy(path, tiny / path.relative_to(source))
    for name in ("backgrounds", "backgrounds_colour"):
        paths = sorted((source / name).glob("*.jpg"))
        _thumbnails(paths[:: len(paths) // _BACKGROUNDS][:_BACKGROUNDS], tiny / name)
    _thumbnails(
        [source / "photos/cake_640x480.jpg", source / "photos/class_1280x1024.jpg"], tiny / "photos"
    )
    for name in ("mit_cmu", "penn_fudan", "people", "uiuc_cars", "wider_validation"):
        _annotated(source / name, tiny / name)
    for part in ("train", "test"):
        _some_rows(
            source / f"camvid/{part}_labels.npz", tiny / f"camvid/{part}_labels.npz", _FRAMES
        )
        (tiny / f"camvid/{part}_images.zip").symlink_to(source / f"camvid/{part}_images.zip")
    (tiny / "tracking").symlink_to(source / "tracking")
    (tiny / "yunet_n.onnx").symlink_to(source / "yunet_n.onnx")


def _some_rows(path, copy, count):
    """Rows from all through the file, which may be sorted by pose."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    with np.load(path) as arrays:
        is_sheeted = path.parent.name == "fairface_colour"
        steps = {name: 1 if is_sheeted else len(arrays[name]) // count for name in arrays}
        np.savez(copy, **{name: arrays[name][:: steps[name]][:count] for name in arrays})


def _thumbnails(paths, folder):
    folder.mkdir(exist_ok=True)
    for path in paths:
        with Image.open(path) as image:
            image.thumbnail((200, 200))
            image.save(folder / path.name)


def _annotated(source, folder, count=6):
    """The images with the most objects for their size, and their rows of each table."""
    boxes = (source / "boxes.csv").read_text()
    paths = sorted((source / "images").iterdir())
    paths.sort(key=lambda path: -boxes.count(f"\n{path.name},") / path.stat().st_size ** 0.7)
    names = [path.name for path in paths[:count]]
    (folder / "images").mkdir(parents=True)
    for name in names:
        shutil.copy(source / "images" / name, folder / "images")
    for table in source.glob("*.csv"):
        heading, *rows = table.read_text().splitlines(keepends=True)
        kept = (row for row in rows if row.partition(",")[0] in names)
        (folder / table.name).write_text(heading + "".join(kept))
