"""Seeded inputs that nothing was tuned to, in two sizes."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from PIL import Image
from sklearn.datasets import make_classification

import stumpc
from benchmarks.datasets import Pixels
from benchmarks.shortening import segment
from benchmarks.tracking import sequences
from stumpc.model import All

STOCK = cv2.data.haarcascades + "haarcascade_frontalface_alt.xml"
COLUMNS = 30
_TILE = 320, 240
_TRAINING_ROWS = 5000

camvid = cache(lambda: segment.frames("train"))
sequence = cache(sequences.public)


@dataclass
class Inputs:
    """Each count that a method takes is that of the small input."""

    folder: Path
    times: int
    seed: int

    def __post_init__(self) -> None:
        self.folder.mkdir()
        self.rng = np.random.default_rng([self.seed, 10])

    def picks(self, count: int, among: int) -> list[int]:
        return np.resize(self.rng.permutation(among), count * self.times).tolist()

    def mosaic(self, across: int, down: int) -> Pixels:
        """Tiles of 320x240 in RGB: streets, and one in four with a face."""
        pools = sequence("faceocc2").frames, *[camvid()[0]] * 3
        frames = (pools[index % 4] for index in range(across * down))
        tiles = np.array([
            Image.fromarray(pool[self.rng.integers(len(pool))]).convert("RGB").resize(_TILE)
            for pool in frames
        ])  # fmt: skip
        return np.vstack([np.hstack(row) for row in np.split(tiles, down)])

    def picture(self) -> Pixels:
        """640x480, or 2560x1200."""
        return self.mosaic(2, 2) if self.times == 1 else self.mosaic(8, 5)

    def photos(self, count: int) -> Path:
        return self.saved_images("photos", [self.mosaic(2, 2) for _ in range(count * self.times)])

    def saved_images(self, name: str, images: list[Pixels], suffix: str = ".jpg") -> Path:
        (folder := self.folder / name).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(folder / f"{number:05}{suffix}")
        return folder

    def saved_image(self, name: str, image: Pixels) -> Path:
        Image.fromarray(image).save(path := self.folder / name)
        return path

    def saved_model(self, model: object, name: str = "model.json") -> Path:
        stumpc.write(model, path := self.folder / name)
        return path

    def cascade(self) -> Path:
        """The first 213 stumps of a stock cascade, or all 2,135."""
        model, room, stages = stumpc.read(STOCK), 213.5 * self.times, []
        for stage in model.rule.rules:
            if terms := stage.terms[: int(room)]:
                stages.append(replace(stage, terms=terms))
                room -= len(terms)
        return self.saved_model(replace(model, rule=All(tuple(stages))), "cascade.xml")

    def rows(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and labels that `booster` has not seen."""
        X, y = _table(self.seed)
        return X[_TRAINING_ROWS:][: count * self.times], y[_TRAINING_ROWS:][: count * self.times]

    def saved_rows(self, X: np.ndarray, name: str = "rows.csv", header: bool = True) -> Path:
        frame = pd.DataFrame(X).add_prefix("Column_")
        frame.to_csv(path := self.folder / name, header=header, index=False)
        return path

    def booster(self, trees: int, leaves: int = 31) -> LGBMClassifier:
        X, y = (part[:_TRAINING_ROWS] for part in _table(self.seed))
        return LGBMClassifier(n_estimators=trees, num_leaves=leaves, n_jobs=1, verbose=-1).fit(X, y)


@cache
def _table(seed: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(205_000, COLUMNS, n_informative=20, random_state=1000 + seed)
    return X.round(5), y
