"""dlib's HOG detector (`pip install dlib-bin`), with C = 5 and mirrored copies, on one thread."""

import re
import tempfile
import time
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import dlib
import numpy as np
from PIL import Image

from stumpc.data.samples import Sample
from stumpc.formats.images import pixels

_WINDOW_SIDES = 40, 80  # dlib's own 80 would make it enlarge the images of small objects


def zoomed(picture: Sample, zoom: float) -> np.ndarray:
    image = Image.fromarray(pixels(picture.source))
    size = round(image.width * zoom), round(image.height * zoom)
    return np.array(image.resize(size, Image.Resampling.BILINEAR))


def sizes(pictures: list[Sample]) -> tuple[float, float, float]:
    """The least size that it learns from, its window's size, and the zoom for every image.

    A window as small as the smallest objects would leave it too few cells for the typical ones.
    """
    own = np.sqrt(np.concatenate([picture.objects()[:, 2:] for picture in pictures]).prod(1))
    least = max(np.quantile(own, 0.03), np.median(own) / 2)
    side = np.clip(0.85 * least, *_WINDOW_SIDES)
    return least, side, max(side / (0.9 * least), 1)


def train(pictures: list[Sample], backgrounds: list[Sample], output: Path) -> float:
    """Gives the CPU seconds of dlib alone. Boxes that it would refuse are marked to be ignored."""
    pictures = [each if each.boxes is not None else _in_a_rim(each) for each in pictures]
    shape = np.divide(*np.concatenate([picture.boxes[:, 2:] for picture in pictures]).mean(0))
    least, side, zoom = sizes(pictures)
    options = dlib.simple_object_detector_training_options()
    options.C, options.add_left_right_image_flips, options.num_threads = 5, True, 1
    options.detection_window_size, options.upsample_limit = round(side * side), 0
    with tempfile.TemporaryDirectory() as folder:
        images = SubElement(root := Element("dataset"), "images")
        for number, picture in enumerate([*pictures, *backgrounds]):
            Image.fromarray(zoomed(picture, zoom)).convert("RGB").save(f"{folder}/{number}.bmp")
            image = SubElement(images, "image", file=f"{number}.bmp")
            for box in () if picture.boxes is None else picture.boxes:
                fits = (
                    box[2:].prod() > 0.99 * least**2 and abs(np.log(box[2] / box[3] / shape)) < 0.4
                )
                values = (str(round(value * zoom)) for value in box)
                place = dict(zip(("left", "top", "width", "height"), values, strict=True))
                SubElement(image, "box", place, ignore=str(int(not fits)))
        while True:
            ElementTree(root).write(f"{folder}/boxes.xml")
            start = time.process_time()
            try:
                dlib.train_simple_object_detector(f"{folder}/boxes.xml", str(output), options)
            except RuntimeError as error:
                refused = re.findall(r"(\d+)\.bmp", str(error))
                if not (refused := refused or re.findall(r"image index +(\d+)", str(error))):
                    raise
                print(f"dlib refuses a box in {len(refused)} images; their boxes are ignored")
                for box in (box for number in refused for box in images[int(number) % len(images)]):
                    box.set("ignore", "1")
            else:
                return time.process_time() - start


def _in_a_rim(crop: Sample) -> Sample:
    image = pixels(crop.source)
    return Sample(np.pad(image, 12, "reflect"), np.array([[12.0, 12, *image.shape[::-1]]]))


class Peer:
    def __init__(self, path: Path, training: list[Sample]) -> None:
        self._detector = dlib.fhog_object_detector(str(path))
        area = self._detector.detection_window_width * self._detector.detection_window_height
        self.zoom = sizes(training)[2]
        self.smallest = area**0.5 / self.zoom

    def scan(self, image: np.ndarray) -> object:
        return self._detector(image)

    def ranked(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes and scores, with the threshold lowered to give the whole curve."""
        found, scores, _ = self._detector.run(image, 0, -1.0)
        boxes = [(box.left(), box.top(), box.width(), box.height()) for box in found]
        return np.reshape(boxes, (-1, 4)) / self.zoom, np.array(scores)
