"""The features whose input is pictures."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import stumpc
from benchmarks import datasets
from benchmarks.everything.clocks import (
    CLI,
    PEER,
    PYTHON,
    C,
    Clocks,
    built,
    call,
    command,
    program,
)  # fmt: skip
from benchmarks.everything.inputs import STOCK, Inputs, camvid, sequence
from benchmarks.scan.batch import cv2_boxes
from benchmarks.shortening.segment import BUILDING, UNLABELLED
from benchmarks.tracking.report import follow, opencv_mil
from benchmarks.tracking.sequences import Sequence
from stumpc.formats.images import grey
from stumpc.trainers import AdaBoost

cv2.setNumThreads(1)
_faces = cache(lambda: datasets.faces("poses_train").patches)


def scan_stock(inputs: Inputs) -> Clocks:
    """640x480 pixels"""
    image = grey(inputs.picture())
    peer = call(cv2.CascadeClassifier(STOCK).detectMultiScale, image)
    return _scan(inputs, STOCK, image) | {PEER: peer}


def scan_face(inputs: Inputs) -> Clocks:
    """640x480 pixels"""
    return _scan(inputs, "face", inputs.picture())


def scan_frontal(inputs: Inputs) -> Clocks:
    """640x480 pixels"""
    return _scan(inputs, "face-frontal", grey(inputs.picture()))


def scan_any_angle(inputs: Inputs) -> Clocks:
    """640x480 pixels"""
    path = inputs.saved_image("picture.ppm", image := inputs.picture())
    return {
        PYTHON: call(stumpc.compile("face").detect, image, max_angle=180),
        CLI: command("detect", "face", path, "--max-angle", 180),
    }


def _scan(inputs: Inputs, model: str, image: datasets.Pixels) -> Clocks:
    path = inputs.saved_image("picture.pgm" if image.ndim == 2 else "picture.ppm", image)
    return {
        PYTHON: call(stumpc.compile(model).detect, image),
        CLI: command("detect", model, path),
        C: program(built(model, inputs.folder), path),
    }


def batch(inputs: Inputs) -> Clocks:
    """3 VGA JPEGs"""
    folder, detector, peer = inputs.photos(3), stumpc.compile(STOCK), cv2.CascadeClassifier(STOCK)
    return {
        PYTHON: call(lambda: list(stumpc.detect_many(detector, folder))),
        CLI: command("detect", STOCK, folder, "--json"),
        PEER: call(lambda: [cv2_boxes(peer, path) for path in folder.iterdir()]),
    }


def blur(inputs: Inputs) -> Clocks:
    """3 VGA JPEGs"""
    folder, detector, copies = inputs.photos(3), stumpc.compile("face"), inputs.folder / "blurred"
    return {
        PYTHON: call(lambda: list(stumpc.detect_many(detector, folder, blur=copies))),
        CLI: command("detect", "face", folder, "--json", "--blur", copies),
    }


def _labelled(inputs: Inputs, count: int) -> tuple[Path, Path]:
    clip = sequence("faceocc2")
    labelled = np.array(list(clip.boxes))[inputs.picks(count, len(clip.boxes))]
    folder = inputs.saved_images("frames", [clip.frames[t] for t in labelled])
    boxes = pd.DataFrame([clip.boxes[t] for t in labelled], columns=["x", "y", "width", "height"])
    boxes.insert(0, "image", sorted(path.name for path in folder.iterdir()))
    boxes.to_csv(path := inputs.folder / "boxes.csv", index=False)
    return folder, path


def evaluate(inputs: Inputs) -> Clocks:
    """30 labelled frames"""
    folder, path = _labelled(inputs, 30)
    return {
        PYTHON: call(stumpc.evaluate, STOCK, folder, path),
        CLI: command("evaluate", STOCK, "--images", folder, "--boxes", path),
    }


def shorten_photos(inputs: Inputs) -> Clocks:
    """2 VGA JPEGs"""
    folder = inputs.photos(2)
    return {
        PYTHON: call(stumpc.shorten, STOCK, folder),
        CLI: command("shorten", STOCK, folder, "-o", inputs.folder / "short.json"),
    }


def adaboost_patches(inputs: Inputs) -> Clocks:
    """800 patches, 50 stumps"""
    faces = _faces()[inputs.picks(400, len(_faces()))]
    others = datasets.random_patches(list(map(grey, camvid()[0])), len(faces), seed=inputs.seed)
    X = np.concatenate([faces, others])
    return {PYTHON: call(AdaBoost(50).fit, X, np.arange(len(X)) < len(faces))}


def train_cascade(inputs: Inputs) -> Clocks:
    """400 crops, 20 scenes, 4 layers"""
    streets, crops = camvid()[0], inputs.folder / "crops.npz"
    np.savez(crops, images=_faces()[inputs.picks(400, len(_faces()))])
    scenes = inputs.saved_images("scenes", [streets[i] for i in inputs.picks(20, len(streets))])
    options = {"stages": 4, "augment_to": 800 * inputs.times, "negatives": 500 * inputs.times}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    files = "--positives", crops, "--backgrounds", scenes, "-o", inputs.folder / "model.json"
    return {
        PYTHON: call(stumpc.train_cascade, crops, scenes, **options),
        CLI: command("train", *files, *words),
    }


def train_channels(inputs: Inputs) -> Clocks:
    """15 labelled frames"""
    folder, path = _labelled(inputs, 15)
    return {PYTHON: call(stumpc.train_cascade, path, images=folder)}


def track(inputs: Inputs) -> Clocks:
    """15 frames of 400x300"""
    whole = sequence("sylvester")
    start = 5 * int(inputs.rng.integers(200))
    frames = [cv2.resize(frame, (400, 300)) for frame in whole.frames[start:][: 15 * inputs.times]]
    clip = Sequence(frames, {0: tuple(round(1.25 * side) for side in whole.boxes[start])})
    box = "--box=" + ",".join(map(str, clip.boxes[0]))
    return {
        PYTHON: call(lambda: follow(stumpc.Tracker(), clip)),
        CLI: command("track", inputs.saved_images("frames", frames), box),
        PEER: call(lambda: follow(opencv_mil(), clip)),
    }


def segment(inputs: Inputs) -> Clocks:
    """640x480 pixels"""
    streets, labels = (part[::30] for part in camvid())
    trained = stumpc.train_segmenter(streets, labels, label=BUILDING, n_samples=3000)
    model, image = inputs.saved_model(trained), inputs.picture()
    path = inputs.saved_image("picture.ppm", image)
    return {
        PYTHON: call(stumpc.compile(model).segment, image),
        CLI: command("segment", model, path, "-o", inputs.folder / "masks"),
        C: program(built(model, inputs.folder), path, inputs.folder / "mask.pgm"),
    }


def train_segmenter(inputs: Inputs) -> Clocks:
    """30 frames"""
    streets, labels = camvid()
    picks = inputs.picks(30, len(streets))
    images = inputs.saved_images("images", [streets[index] for index in picks])
    masks = inputs.saved_images("masks", labels[picks], ".png")
    words = "--train", masks, "--label", BUILDING, "--ignore", UNLABELLED
    return {
        PYTHON: call(stumpc.train_segmenter, images, masks, label=BUILDING, ignore=UNLABELLED),
        CLI: command("segment", inputs.folder / "model.json", images, *words),
    }


FEATURES = (
    scan_stock, scan_frontal, scan_face, scan_any_angle, batch, blur, evaluate, shorten_photos,
    adaboost_patches, train_cascade, train_channels, track, segment, train_segmenter,
)  # fmt: skip
