"""The worst mistakes on the held-out images, and a sheet of them to look at."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageDraw

from stumpc.data.overlap import intersections, overlaps
from stumpc.formats.outputs import media
from stumpc.runtime.scan import boxes_of
from stumpc.trainers.channels.scenes import Scene
from stumpc.trainers.channels.validation import VOTES, Trial
from stumpc.trainers.weak.kernels import Array

_MARK = "stumpc's sheet of mistakes"
SHEET = media.marked("a sheet of mistakes", _MARK)
_TILE, _CAPTION, _COLUMNS, _EACH_KIND = 160, 26, 8, 16


class Mistake(NamedTuple):
    """`alone` means that the box touches no object much."""

    scene: Scene
    box: Array
    label: str
    score: float
    alone: bool = False


@dataclass(frozen=True)
class Mistakes:
    """Each list has the worst first. `typical` is the score that three right boxes in four pass."""

    false: list[Mistake]
    misses: list[Mistake]
    typical: float

    @classmethod
    def of(cls, trial: Trial) -> Self:
        false, misses, right = list[Mistake](), list[Mistake](), list[float]()
        for label in trial.classes:
            for own, scene in trial.found(label):
                objects = scene.boxes
                found, scores = boxes_of(own).astype(float), own["score"] / VOTES
                overlap = overlaps(found, objects)
                best = (scores[:, None] * (overlap >= 0.5)).max(0, initial=0)
                right += best[best > 1].tolist()
                misses += [
                    Mistake(scene, objects[n], label, best[n]) for n in np.flatnonzero(best <= 1)
                ]
                nearest = overlap.max(1, initial=0)
                excused = intersections(found, scene.ignored).any(1) | (not scene.complete)
                false += [
                    Mistake(scene, found[n], label, scores[n], nearest[n] < 0.2)
                    for n in np.flatnonzero((scores > 1) & (nearest < 0.5) & ~excused)
                ]
        false.sort(key=lambda mistake: -mistake.score)
        misses.sort(key=lambda mistake: mistake.score)
        return cls(false, misses, float(np.quantile(right, 0.25)) if right else np.inf)

    @property
    def suspects(self) -> list[Mistake]:
        """False boxes so sure that they may be objects that nobody labelled."""
        return [mistake for mistake in self.false if mistake.alone and mistake.score > self.typical]

    def save(self, path: Path) -> bool:
        """False boxes in red, then missed objects in blue. Without mistakes there is no sheet."""
        tiles = [_tile(mistake, "false", "red") for mistake in self.false[:_EACH_KIND]]
        tiles += [_tile(mistake, "missed", "dodgerblue") for mistake in self.misses[:_EACH_KIND]]
        if not tiles:
            path.unlink(missing_ok=True)
            return False
        width, height = tiles[0].size
        rows = -(-len(tiles) // _COLUMNS)
        sheet = Image.new("RGB", (width * min(len(tiles), _COLUMNS), height * rows), "white")
        for number, tile in enumerate(tiles):
            sheet.paste(tile, (number % _COLUMNS * width, number // _COLUMNS * height))
        media.save_picture(sheet, path, _MARK)
        return True


def _tile(mistake: Mistake, kind: str, colour: str) -> Image.Image:
    centre, reach = mistake.box[:2] + mistake.box[2:] / 2, 0.8 * mistake.box[2:].max() + 1
    around = np.rint([*centre - reach, *centre + reach]).tolist()
    picture = Image.fromarray(mistake.scene.pixels()).crop(tuple(around)).resize((_TILE, _TILE))
    tile = Image.new("RGB", (_TILE + 4, _TILE + _CAPTION), "white")
    tile.paste(picture)
    pen, half = ImageDraw.Draw(tile), mistake.box[2:] * _TILE / (4 * reach)
    pen.rectangle([*_TILE / 2 - half, *_TILE / 2 + half], outline=colour, width=2)
    pen.text((0, _TILE), f"{kind} {mistake.label}\n{mistake.scene.name[-26:]}", "black", spacing=1)
    return tile
