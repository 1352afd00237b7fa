"""Scenes with known faces and scenes with none, made of images that training never sees.

The validation sets chose every setting. The test sets serve only for reporting.
"""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from benchmarks import datasets
from benchmarks.datasets import FaceSet, Pixels
from stumpc.formats.images import grey

Scene = tuple[Pixels, np.ndarray]  # and its boxes
Change = Callable[[Pixels, np.random.Generator], Pixels]
_SLOT, _COLUMNS, _ROWS = 90, 8, 6


def validation_faces() -> dict[str, list[Scene]]:
    return {
        "clean": pasted("caltech", _drawn("caltech", 960, 1), (24, 60)),
        "small": pasted("caltech", _drawn("caltech", 480, 5), (21, 27)),
        "spoilt": pasted("caltech", _drawn("caltech", 1440, 2), (24, 60), 12, spoil),
        "modern": pasted("test", half("test", 0)[:480], (26, 70), 5),
        "turned": pasted("poses_test", half("poses_test", 0, (-1, 1)), (26, 70), 5),
    }


def validation_negatives() -> list[Pixels]:
    """Half of the held-back backgrounds, also mirrored, and street scenes upside down."""
    own = [grey(path) for path in datasets.background_paths(held_out=True)[::2]]
    streets = [image[::-1] for image in datasets.annotated("penn_fudan")[0]]
    return [*own, *(image[:, ::-1] for image in own), *streets]


def half(which: FaceSet, parity: int, poses: tuple[int, ...] = (0,)) -> np.ndarray:
    """FairFace's test faces with even ids are for validation, and those with odd ids for tests."""
    ids, own = datasets.framed(which)[3]
    return np.flatnonzero((ids % 2 == parity) & np.isin(own, poses))


def _drawn(which: FaceSet, count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(len(datasets.framed(which)[0]))[:count]


def pasted(
    which: FaceSet, picks: np.ndarray, sides: tuple[int, int], tilt: float = 0,
    change: Change = lambda face, rng: face,
) -> list[Scene]:  # fmt: skip
    """These faces in order, in a grid on held-back backgrounds, with boxes of such sides."""
    rng, (crops, centres, own_sides, _) = np.random.default_rng(0), datasets.framed(which)
    paths, scenes = datasets.background_paths(held_out=True)[::2], []
    for start in range(0, len(picks), _COLUMNS * _ROWS):
        image = Image.fromarray(grey(rng.choice(paths))).resize((_COLUMNS * _SLOT, _ROWS * _SLOT))
        boxes = []
        for slot, pick in enumerate(picks[start : start + _COLUMNS * _ROWS]):
            wanted = np.exp(rng.uniform(*np.log(sides))) / own_sides[pick]
            size = min(round(len(crops[pick]) * wanted), _SLOT - 4)
            zoom = size / len(crops[pick])
            face = Image.fromarray(crops[pick]).resize((size, size), Image.Resampling.LANCZOS)
            face = Image.fromarray(change(np.asarray(face), rng)).convert("LA")
            centre, side = centres[pick] * zoom, own_sides[pick] * zoom
            face = face.rotate(
                rng.uniform(-tilt, tilt), Image.Resampling.BICUBIC, center=(*centre,)
            )
            corner = _SLOT * np.array(divmod(slot, _COLUMNS)[::-1])
            corner += rng.integers(_SLOT + 1 - size, size=2)
            image.paste(face, (*corner,), face)
            boxes.append((*(corner + centre - side / 2), side, side))
        scenes.append((np.asarray(image), np.array(boxes)))
    return scenes


def spoil(face: Pixels, rng: np.random.Generator) -> Pixels:
    """Other tones, a shadow's edge, less or more contrast, noise and JPEG's blocks."""
    lit = (face / 255) ** np.exp(rng.uniform(-0.7, 0.7))
    angle, line = rng.uniform(0, 2 * np.pi), np.linspace(-1, 1, len(face))
    across = np.cos(angle) * line + np.sin(angle) * line[:, None] + rng.uniform(-0.3, 0.3)
    lit *= 1 + rng.uniform(0, 0.5) * np.tanh(rng.uniform(1, 6) * across)
    lit = 255 * (lit.mean() + (lit - lit.mean()) * rng.uniform(0.4, 1.4))
    noisy, file = lit + rng.normal(0, rng.uniform(0, 8), lit.shape), io.BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(
        file, "JPEG", quality=int(rng.uniform(30, 95))
    )
    return np.asarray(Image.open(file))


def hide(face: Pixels, rng: np.random.Generator) -> Pixels:
    """A piece of a background over a quarter of the crop, from its left, right, top or bottom."""
    cover = Image.fromarray(grey(rng.choice(datasets.background_paths(held_out=True))))
    hidden, size = np.rot90(face, turns := rng.integers(4)).copy(), len(face)
    hidden[: size // 4] = np.asarray(cover.resize((4 * size, 4 * size)))[
        size : size + size // 4, :size
    ]
    return np.rot90(hidden, -turns)
