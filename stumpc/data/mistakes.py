"""A detector's worst mistakes in every class, and a sheet of them to look at."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from PIL import Image, ImageDraw

from stumpc.data.matching import FALSE, Array, Predictions, Truth
from stumpc.data.metrics import match_across_classes, missed
from stumpc.formats.images import ImageLike, rgb
from stumpc.formats.lettering import lettering
from stumpc.formats.outputs import media

_MARK = "stumpc's sheet of mistakes"
SHEET = media.marked("a sheet of mistakes", _MARK)
_TILE, _CAPTION, _COLUMNS = 160, 28, 8
_TILES = 32  # or more, so that each class shows each kind of mistake that it has
_MOST_TILES = 480
_COLOURS = {"false": "red", "confused": "orange", "missed": "dodgerblue"}

LazyImage: TypeAlias = "ImageLike | Callable[[], ImageLike]"  # called only to draw it


class Mistake(NamedTuple):
    """`label` is the true class, or that of a false box. A confused object is `taken_for` one."""

    kind: Literal["false", "confused", "missed"]
    label: str
    image: LazyImage
    box: Array
    file: str = ""
    taken_for: str = ""


def find_mistakes(
    images: Sequence[LazyImage],
    found: Sequence[Predictions],
    truths: Sequence[Truth],
    names: Sequence[str],
    iou: float = 0.5,
    paths: Sequence[object] = (),
) -> list[Mistake]:
    """The surest wrong boxes first, then the largest missed objects. Every detection counts.

    `paths` name the files of images that are not given by their paths.
    """
    wrong, misses = list[tuple[float, Mistake]](), list[Mistake]()
    for image, path, each, truth in zip(images, paths or images, found, truths, strict=True):
        file = Path(path).name if isinstance(path, str | Path) else ""
        matches = match_across_classes(each, truth, iou)
        for box, class_id, score, match in zip(*each, matches, strict=True):
            if match == FALSE:
                wrong.append((score, Mistake("false", names[class_id], image, box, file)))
            elif match >= 0 and (true_id := truth.class_ids[match]) != class_id:
                wrong.append(
                    (score, Mistake("confused", names[true_id], image, box, file, names[class_id]))
                )
        for index in missed(truth, matches):
            misses.append(
                Mistake("missed", names[truth.class_ids[index]], image, truth.boxes[index], file)
            )
    wrong.sort(key=lambda pair: -float(pair[0]))
    misses.sort(key=lambda mistake: -mistake.box[2:].prod())
    return [mistake for _, mistake in wrong] + misses


def save_sheet(mistakes: Iterable[Mistake], path: Path) -> bool:
    """Draw the first mistakes of each class and kind. Without any, there is no sheet."""
    by_sort = defaultdict(list)
    for mistake in mistakes:
        by_sort[mistake.kind, mistake.label].append(mistake)
    if not by_sort:
        path.unlink(missing_ok=True)
        return False
    in_turn = [mistake for mistake in chain(*zip_longest(*by_sort.values())) if mistake]
    shown = in_turn[: min(max(_TILES, len(by_sort)), _MOST_TILES)]
    shown.sort(key=lambda mistake: (list(_COLOURS).index(mistake.kind), mistake.label))
    width, height = _TILE + 4, _TILE + _CAPTION
    rows = -(-len(shown) // _COLUMNS)
    sheet = Image.new("RGB", (width * min(len(shown), _COLUMNS), height * rows), "white")
    for number, mistake in enumerate(shown):
        sheet.paste(_tile(mistake), (number % _COLUMNS * width, number // _COLUMNS * height))
    media.save_picture(sheet, path, _MARK)
    return True


def _tile(mistake: Mistake) -> Image.Image:
    centre, reach = mistake.box[:2] + mistake.box[2:] / 2, 0.8 * mistake.box[2:].max() + 1
    around = np.rint([*centre - reach, *centre + reach]).tolist()
    tile = Image.new("RGB", (_TILE, _TILE + _CAPTION), "white")
    image = mistake.image() if callable(mistake.image) else mistake.image
    tile.paste(Image.fromarray(rgb(image)).crop(tuple(around)).resize((_TILE, _TILE)))
    pen, half = ImageDraw.Draw(tile), mistake.box[2:] * _TILE / (4 * reach)
    pen.rectangle([*_TILE / 2 - half, *_TILE / 2 + half], outline=_COLOURS[mistake.kind], width=2)
    what = f"{mistake.kind} {mistake.label}"
    if mistake.taken_for:
        what = f"{mistake.label} taken for {mistake.taken_for}"
    for line, text in enumerate([what, mistake.file]):
        tile.paste("black", (0, _TILE + 12 * line - 1), lettering(text, 11))
    return tile
