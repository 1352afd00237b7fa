"""The figures of the face detector's model card.

python -m benchmarks.face.frontal.report [mit_cmu|modern|groups|false_boxes|speed|cortex_m]...
"""

import sys

import cv2
import numpy as np
from matplotlib.figure import Figure

import stumpc
from benchmarks import datasets
from benchmarks.cortex_m import emulate
from benchmarks.face.frontal import scenes
from benchmarks.face.frontal.designs import best_scores
from benchmarks.face.peers import Alt2, YuNet
from benchmarks.scan.cascades import photos, timed
from benchmarks.tracking import sequences
from stumpc.compiler.footprint import footprint
from stumpc.data.overlap import overlaps
from stumpc.formats.images import grey
from stumpc.tasks.curves import draw_recall

_FROM_MIT_CMU = ("class_", "family_")


def mit_cmu(detector) -> None:
    images, boxes = datasets.annotated()
    rivals = {"stumpc's face": detector, "OpenCV's frontalface_alt2": Alt2(), "YuNet": YuNet()}
    curves = {name: stumpc.evaluate(each, images, boxes) for name, each in rivals.items()}
    print(*(f"{name}: {curve}" for name, curve in curves.items()), sep="\n")
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    draw_recall(axes := figure.subplots(), curves)
    axes.set(title="511 faces in MIT+CMU's 130 images", xlim=(0, 200), ylim=(0.5, 1))
    figure.savefig("face-curves.png", dpi=110)
    usual = stumpc.evaluate(detector, images, boxes, min_neighbors=detector.policy.min_neighbors)
    print(
        f"at the default threshold: {usual.recall[-1]:.1%} with {usual.false_positives[-1]} false"
    )


def modern(detector) -> None:
    """Real pictures. Faces are those that YuNet is sure of; a box is false if it has none near."""
    paths = sorted((datasets.data_folder() / "photos").glob("*.jpg"))
    sets = {
        "photos": [grey(path) for path in paths if not path.name.startswith(_FROM_MIT_CMU)],
        "FaceOcc2": sequences.public("faceocc2").frames[::5],
        "David": sequences.public("david").frames[::5],
    }
    for name, images in sets.items():
        labels = list(map(YuNet().detect, images))
        sure = [each.boxes[(each.scores > 0.7) & (each.boxes[:, 2] >= 24)] for each in labels]
        cells = []
        for each in (detector, Alt2()):
            found = [each.detect(image).boxes for image in images]
            right = [(overlaps(*pair) >= 0.5).any(1) for pair in zip(sure, found, strict=True)]
            near = (
                overlaps(own, all_.boxes) > 0.2 for own, all_ in zip(found, labels, strict=True)
            )
            false = sum(int((~own.any(1)).sum()) for own in near)
            cells.append(f"{np.concatenate(right).mean():.1%} ({false} false)")
        print(f"| {name} | {sum(map(len, sure))} |", " | ".join(cells), "|")


def groups(detector) -> None:
    """Recall at the default thresholds, on FairFace test faces pasted into backgrounds."""
    frontal, crops = scenes.half("test", 1), datasets.framed("test")[0]
    brightness = crops[frontal, 10:30, 10:30].mean((1, 2))
    sets = {
        "Frontal": ("test", frontal, {}),
        "Turned": ("poses_test", scenes.half("poses_test", 1, (-1, 1)), {}),
        "Profile": ("poses_test", scenes.half("poses_test", 1, (-2, 2)), {}),
        "Tilted up to 30 degrees": ("test", frontal, {"tilt": 30}),
        "A quarter hidden": ("test", frontal, {"change": scenes.hide}),
    }
    for part in np.array_split(np.argsort(brightness), 5):
        name = f"Mean grey {brightness[part].min():.0f} to {brightness[part].max():.0f}"
        sets[name] = "test", frontal[part], {}
    for name, (which, picks, options) in sets.items():
        own = scenes.pasted(which, picks, (32, 64), **options)
        recalls = (f"{np.mean(best_scores(each, own) > 0):.1%}" for each in (detector, Alt2()))
        print(f"| {name} | {len(picks)} |", " | ".join(recalls), "|")


def false_boxes(detector) -> None:
    held_back = [grey(path) for path in datasets.background_paths(held_out=True)[1::2]]
    images, boxes = datasets.annotated()
    sets = {
        "held-back backgrounds": held_back,
        "the same, 640 pixels wide": [
            cv2.resize(image, (640, 640 * len(image) // image.shape[1])) for image in held_back
        ],
        "UIUC's cars": datasets.annotated("uiuc_cars")[0],
        "MIT+CMU without faces": [i for i, own in zip(images, boxes, strict=True) if not len(own)],
    }
    for name, own in sets.items():
        counts = (sum(len(each.detect(i).boxes) for i in own) for each in (detector, Alt2()))
        megapixels = sum(image.size for image in own) / 1e6
        print(f"| {name} | {len(own)} | {megapixels:.1f} |", " | ".join(map(str, counts)), "|")


def speed(detector, rounds: int = 5) -> None:
    """Each takes its turn on each photo; the times are sums of medians."""
    cv2.setNumThreads(1)
    alt2, yunet = Alt2(), YuNet(0.9).peer
    for size, count in (("native", 18), ("320x240", 18), ("640x480", 18), ("1920x1080", 4)):
        medians = []
        for image in photos(size, count):
            colour = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
            yunet.setInputSize(image.shape[::-1])
            yunet.detect(colour)  # it lays its network out anew for each size
            times = [
                (timed(detector.detect, image, threads=1)[0], timed(alt2.detect, image)[0],
                 timed(yunet.detect, colour)[0])
                for _ in range(rounds)
            ]  # fmt: skip
            medians.append(np.median(times, axis=0))
        ours, *theirs = 1000 * np.mean(medians, axis=0)
        cells = (f"{each:,.1f} ms ({each / ours:.1f}x)" for each in theirs)
        print(f"| {size} | {ours:.1f} ms |", " | ".join(cells), "|", flush=True)


def cortex_m(_) -> None:
    model = stumpc.read("face-frontal")
    for shape in ("integer", "small"):
        count, stack = emulate(model, shape, photos("320x240", 3))
        needs = footprint(model, (320, 240), shape=shape)
        print(
            f"| {shape} | {needs.flash:,} | {needs.workspace:,} | {stack:,} | {count / 1e6:.0f} M |"
        )


if __name__ == "__main__":
    parts = mit_cmu, modern, groups, false_boxes, speed, cortex_m
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name](stumpc.compile("face-frontal"))
