"""The figures of `face`. Name some parts to run only those.

python -m benchmarks.face.report [--model FILE] [wider mit_cmu changes groups false_boxes speed]
"""

import argparse
import csv
from collections.abc import Iterator

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import stumpc
from benchmarks import datasets
from benchmarks.face import data
from benchmarks.face.peers import Alt2, YuNet
from benchmarks.face.scoring import on_wider, pasted_are_found
from benchmarks.scan.cascades import timed
from stumpc.data.overlap import overlaps
from stumpc.formats.images import grey, rgb
from stumpc.tasks.curves import draw_recall

_AGES = {"03-Sep": "3-9", "Oct-19": "10-19", "more than 70": "70 and over"}  # a spreadsheet's doing


def row(*cells) -> None:
    print("|", " | ".join(f"{c:.1%}" if isinstance(c, float) else str(c) for c in cells), "|")


def wider(detector) -> None:
    rivals = {
        "face": detector,
        "face-frontal": stumpc.compile("face-frontal"),
        "YuNet": YuNet(square=False),
    }
    for name, each in rivals.items():
        row(name, *map(on_wider(each).recall_at, (10, 20, 100)))
    row("face, in grey", *map(on_wider(detector, grey).recall_at, (10, 20, 100)))
    usual = on_wider(detector, min_neighbors=None)
    print(f"by default: {usual.recall[-1]:.1%} with {usual.false_positives[-1]} false")


def mit_cmu(detector) -> None:
    images, boxes = datasets.annotated()
    rivals = {
        "stumpc's face": detector, "stumpc's face-frontal": stumpc.compile("face-frontal"),
        "OpenCV's frontalface_alt2": Alt2(), "YuNet": YuNet(),
    }  # fmt: skip
    curves = {name: stumpc.evaluate(each, images, boxes) for name, each in rivals.items()}
    for name, curve in curves.items():
        row(name, *map(curve.recall_at, (10, 50, 100)))
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    draw_recall(axes := figure.subplots(), curves)
    axes.set(title="511 faces in MIT+CMU's 130 images", xlim=(0, 200), ylim=(0.5, 1))
    figure.savefig("face-curves.png", dpi=110)
    errors = np.array([pair for pair in _eye_errors(detector) if np.isfinite(pair).all()])
    for name, summary in (("mean", np.mean), ("median", np.median)):
        ours, theirs = summary(errors, 0).tolist()
        row(f"eyes of {len(errors)} faces, {name}", ours, theirs, f"{ours / theirs:.2f}x")


def _eye_errors(detector) -> Iterator[list[float]]:
    """Ours and YuNet's for each face, as a share of the distance between its eyes."""
    folder = datasets.data_folder() / "mit_cmu"
    lines = list(csv.reader((folder / "landmarks.csv").read_text().splitlines()))[1:]
    for name in dict.fromkeys(line[0] for line in lines):
        found = [each.detect(grey(folder / "images" / name)) for each in (detector, YuNet())]
        for eyes in (np.array(line[1:5], float).reshape(2, 2) for line in lines if line[0] == name):
            misses = (np.linalg.norm(each.landmarks[:, :2] - eyes, axis=2) for each in found)
            shares = (
                miss.mean(1).min(initial=np.inf) / np.hypot(*eyes[0] - eyes[1]) for miss in misses
            )
            yield [share if share < 1 else np.nan for share in shares]


def changes(detector) -> None:
    """Of WIDER's faces that it finds as they are, each cut out with its surroundings."""

    def is_found(image: Image.Image, box: np.ndarray, **options) -> bool:
        return bool((overlaps(detector.detect(image, **options).boxes, box[None]) >= 0.3).any())

    def cut(image: Image.Image, box: np.ndarray, side: int) -> tuple[Image.Image, np.ndarray]:
        frame, edges = np.array([0, 0, *image.size]), np.append(box[:2], box[:2] + box[2:])
        frame[side] = edges[side] = round(edges[side] + box[2 + side % 2] / (5 if side < 2 else -5))
        return image.crop(frame.tolist()), np.append(edges[:2] - frame[:2], edges[2:] - edges[:2])

    faces = []
    for picture in data.photos("wider_validation"):
        photo = Image.fromarray(rgb(picture.source))
        for box in picture.boxes:
            middle, reach = box[:2] + box[2:] / 2, 1.3 * box[2:].max()
            crop = photo.crop((*middle - reach, *middle + reach))
            faces.append((crop, np.append(reach - box[2:] / 2, box[2:])))
    faces = [face for face in faces if is_found(*face)]
    trials = {
        "Tilted by 30 degrees": lambda n, im, box: (im.rotate(30 * (-1) ** n, Image.BICUBIC), box),
        "A quarter of the brightness": lambda n, im, box: (im.point(lambda v: v // 4), box),
        "A quarter of the contrast": lambda n, im, box: (im.point(lambda v: 96 + v // 4), box),
        "Grey": lambda n, im, box: (im.convert("L"), box),
        "A fifth outside the frame": lambda n, im, box: cut(im, box, n % 4),
    }
    for name, change in trials.items():
        row(name, len(faces), np.mean([is_found(*change(n, *f)) for n, f in enumerate(faces)]))
    for angle in (15, 30, 45, 60, 90, 135, 180, 225, 270, 315):
        kept = [is_found(im.rotate(angle, Image.BICUBIC), box, max_angle=180) for im, box in faces]
        row(f"Turned by {angle}, with `max_angle=180`", len(faces), np.mean(kept))


def groups(detector) -> None:
    faces = data.fairface("test")
    found = pasted_are_found(detector, faces["crops"], faces["boxes"])
    for kind in ("race", "gender", "age"):
        for name in np.unique(faces[kind]).tolist():
            own = found[faces[kind] == name]
            row(_AGES.get(name, name.replace("_", " or ")), len(own), own.mean())
    for name, low, high in (("Frontal", 0, 0.13), ("Turned", 0.13, 0.32), ("Profile", 0.32, 9)):
        own = found[(low <= abs(faces["yaw"])) & (abs(faces["yaw"]) < high)]
        row(name, len(own), own.mean())
    crops, centres, sides, (_, poses) = datasets.framed("poses_test", by_height=True)
    boxes = np.column_stack([centres - sides[:, None] / 2, sides, sides])[abs(poses) == 2]
    row(
        "Profile, in grey",
        len(boxes),
        pasted_are_found(detector, crops[abs(poses) == 2], boxes).mean(),
    )


def false_boxes(detector) -> None:
    held_out, cars = data.backgrounds(held_out=True), datasets.annotated("uiuc_cars")[0]
    sets = {
        "Held-out grey backgrounds": [p for p in held_out if p.parent.name == "backgrounds"],
        "Held-out colour backgrounds": [p for p in held_out if p.parent.name != "backgrounds"],
        "Both, 640 pixels wide": [
            cv2.resize(image, (640, 640 * len(image) // image.shape[1]))
            for image in (np.ascontiguousarray(rgb(path)) for path in held_out)
        ],
        "UIUC's cars": cars,
    }
    for name, images in sets.items():
        counts = (sum(len(detector.detect(i, max_angle=a)) for i in images) for a in (None, 180))
        row(name, len(images), *counts)


def speed(detector, rounds: int = 3) -> None:
    """Each takes its turn on each photo; a time is the mean over the photos of the median."""
    cv2.setNumThreads(1)
    frontal, yunet = stumpc.compile("face-frontal"), YuNet(0.9).peer
    own = [cv2.imread(str(path)) for path in sorted(datasets.data_folder().glob("photos/*.jpg"))]
    sets = {
        "18 photos, VGA to 1080p": own,
        "The same at 640x480": [
            cv2.resize(i, (640, 480), interpolation=cv2.INTER_AREA) for i in own
        ],
        "The same at 320x240": [
            cv2.resize(i, (320, 240), interpolation=cv2.INTER_AREA) for i in own
        ],
        "21 of WIDER's": [cv2.imread(str(p.source)) for p in data.photos("wider_validation")[::10]],
    }
    calls = [
        lambda image: detector.detect(image, order="bgr", threads=1),
        lambda image: detector.detect(image, order="bgr", threads=1, max_angle=180),
        lambda image: frontal.detect(image, order="bgr", threads=1),
        yunet.detect,
    ]
    for name, images in sets.items():
        medians = []
        for image in images:
            yunet.setInputSize(image.shape[1::-1])
            yunet.detect(image)  # it lays its network out anew for each size
            times = [[timed(call, image)[0] for call in calls] for _ in range(rounds)]
            medians.append(np.median(times, axis=0))
        times = 1000 * np.mean(medians, axis=0)
        row(name, *(f"{each:.1f} ms ({each / times[0]:.1f}x)" for each in times))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (wider, mit_cmu, changes, groups, false_boxes, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="face")
    parser.add_argument("parts", nargs="*", default=list(parts))
    asked = parser.parse_args()
    for name in asked.parts:
        parts[name](stumpc.compile(asked.model))
