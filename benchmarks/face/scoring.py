"""How a face detector is scored on WIDER's photos, and on crops."""

import numpy as np
from PIL import Image

from benchmarks.face import data
from stumpc.data.matching import judge
from stumpc.data.metrics import Evaluation
from stumpc.data.overlap import overlaps
from stumpc.data.samples import Sample
from stumpc.formats.images import rgb

_MATCH, _EXCUSED = 0.3, 0.15  # box conventions differ, and small faces are only roughly marked
_SLOT, _COLUMNS, _ROWS = 120, 6, 4


def on_wider(detector, read=rgb, min_neighbors: int | None = 1) -> Evaluation:
    pictures, judged = data.photos("wider_validation"), []
    for picture in pictures:
        found = detector.detect(read(picture.source), min_neighbors=min_neighbors)
        scores, right = judge(found.boxes, found.scores, Sample("", picture.boxes), _MATCH)
        counts = right | (overlaps(found.boxes, picture.ignored).max(1, initial=0) < _EXCUSED)
        judged.append((scores[counts], right[counts]))
    return Evaluation.of(judged, sum(len(picture.boxes) for picture in pictures), len(pictures))


def pasted_are_found(detector, crops: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """At the default threshold, with each crop 40 to 80 pixels wide on a held-out background."""
    rng, found = np.random.default_rng(0), []
    paths = [path for path in data.backgrounds(held_out=True) if path.parent.name != "backgrounds"]
    for start in range(0, len(crops), count := _COLUMNS * _ROWS):
        photo = Image.open(rng.choice(paths)).convert("RGB" if crops.ndim == 4 else "L")
        photo, places = photo.resize((_COLUMNS * _SLOT, _ROWS * _SLOT)), []
        for slot, number in enumerate(range(len(crops))[start : start + count]):
            side = round(40 * 2 ** rng.random())
            corner = _SLOT * np.array(divmod(slot, _COLUMNS)[::-1]) + rng.integers(10, 30, 2)
            photo.paste(Image.fromarray(crops[number]).resize((side, side)), (*corner,))
            places.append(boxes[number] * side / crops.shape[1] + (*corner, 0, 0))
        found += [*(overlaps(np.array(places), detector.detect(photo).boxes) >= _MATCH).any(1)]
    return np.array(found)
