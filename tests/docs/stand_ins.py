"""Small generated files, in place of those that the examples expect their reader to have."""

import re
import shutil
import zipfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import stumpc
from tests.clips import frame
from tests.data.scenes import put, voc_text
from tests.pictures import portrait
from tests.trainers.scenes import marks, textures

CAR = 40, 14
WALK = [(120 + step, 60, 50, 50) for step in range(2)]


def provide(code):
    """Make each file that the code names, unless an earlier example has made it."""
    for word in dict.fromkeys(re.findall(r"[\w.]+", re.sub(r"#.*", "", code))):
        for pattern, make in MAKERS.items():
            if re.fullmatch(pattern, word) and not Path(word).exists():
                make(Path(word))


def folder(path, images):
    path.mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(path / f"{number}.png")


def photo():
    return np.asarray(Image.fromarray(portrait()).reduce(4))


def crops(kind="ring", size=CAR):
    return np.array([Image.fromarray(mark).resize(size) for mark in marks(20, kind=kind)])


def scenery():
    return textures(2, 48, 64, seed=5)


def street(seed=0):
    """Twelve cars."""
    image = textures(1, 120, 180, seed)[0]
    for (x, y), car in zip(parked(), crops(), strict=False):
        image[y : y + CAR[1], x : x + CAR[0]] = car
    return image


def parked():
    return [(x, y) for x in (8, 68, 128) for y in (8, 36, 64, 92)]


def car_boxes(path):
    rows = (f"0.png,{x},{y},{CAR[0]},{CAR[1]}\n" for x, y in parked())
    path.write_text("image,x,y,width,height\n" + "".join(rows))


@cache
def small_cascade(size):
    options = {"strategy": "viola-jones", "effort": 0.1, "negatives": 400}
    return stumpc.train_cascade(crops(size=size), textures(6, 100, 120), size, **options)


def video(path):
    from tests.footage import film

    film(path, [np.dstack([frame(box)] * 3) for box in WALK], rate=10)


def zipped_frames(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number, box in enumerate(WALK):
            with archive.open(f"{number}.png", "w") as file:
                Image.fromarray(frame(box)).save(file, "png")


def masks(path):
    """Most pixels are 11, unlabelled, so that training is quick."""
    corners = (np.uint8(frame(box)[:20, :20] > 128) for box in WALK)
    folder(path, [np.pad(corner, ((0, 130), (0, 180)), constant_values=11) for corner in corners])


def data_set(path):
    """Pascal VOC, with a training and a test split."""
    cars = [("car", x, y, *CAR) for x, y in parked()]
    for number in range(6):
        home = path / ("train" if number else "test")
        put(home / f"{number}.xml", voc_text(f"{number}.png", cars, (180, 120)))
        Image.fromarray(street(number)).save(home / f"{number}.png")


def image_list(path):
    provide("photo.jpg")
    path.write_text("photo.jpg\n")


@cache
def table():
    from sklearn.ensemble import AdaBoostClassifier

    rows = np.random.default_rng(0).normal(size=(400, 3))
    return AdaBoostClassifier(n_estimators=10, random_state=0).fit(rows, rows.sum(1) > 0), rows


MAKERS = {
    r"haarcascade_\w+\.xml": lambda path: shutil.copy(cv2.data.haarcascades + path.name, path),
    r"(cascade|frontal)\.xml": lambda path: stumpc.write(small_cascade((24, 24)), path),
    r"cars\.json": lambda path: stumpc.write(small_cascade(CAR), path),
    r"model\.json": lambda path: stumpc.write(table()[0], path),
    r"samples\.csv": lambda path: np.savetxt(path, table()[1], delimiter=","),
    r"street\.jpg": lambda path: Image.fromarray(street()).save(path),
    r"\w+\.jpg": lambda path: Image.fromarray(photo()).save(path),
    r"(clip|walk)\.mp4": video,
    r"list\.txt": image_list,
    "photos": lambda path: folder(path, [photo(), photo()[:, ::-1]]),
    "cars": lambda path: folder(path, crops()),
    "faces": lambda path: folder(path, crops(size=(24, 24))),
    "turned": lambda path: folder(path, crops("cross", (24, 24))),
    "scenery|scenes": lambda path: folder(path, scenery()),
    "streets": lambda path: folder(path, map(street, range(12))),
    "test": lambda path: folder(path, [street()]),
    r"test\.csv": car_boxes,
    "frames|new_frames": lambda path: folder(path, map(frame, WALK)),
    "dataset": data_set,
    "masks": masks,
    r"frames\.zip": zipped_frames,
    r"labelled\.csv": lambda path: path.write_text("image,x,y,width,height\n0.png,120,60,50,50\n"),
}
