"""A segmenter's masks and overlays, as files."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stumpc.errors import Error
from stumpc.formats.canvas import Canvas
from stumpc.formats.decoding import Page
from stumpc.formats.encoding import Picture, writing_pictures
from stumpc.formats.outputs import Kind, claim, media
from stumpc.formats.video import Frame, read_frames
from stumpc.runtime.detector import Detector

_TINT = 255, 0, 96, 128
_KINDS = {"mask": media.MASK, "overlay": media.OVERLAY}


def without_own_outputs(images: list[Path], folder: Path) -> list[Path]:
    """Leaves out what an earlier run wrote, for an output folder that lies among the images."""
    home = folder.resolve()

    def is_own(path: Path) -> bool:
        return path.parent.resolve() == home and any(kind.is_own(path) for kind in _KINDS.values())

    return [image for image in images if not is_own(image)] or images


def segment_files(
    detector: Detector,
    files: list[Path],
    folder: Path,
    complain: Callable[[str], None],
    threads: int | None = None,
) -> Iterator[tuple[int, str, float]]:
    """Write NAME_mask.png and NAME_overlay.png for each image, and NAME#N_... for each frame.

    Yields the file's place, the picture's name and the class's share of it.
    """

    def outputs(name: str) -> list[tuple[Path, Kind]]:
        return [(folder / f"{name}_{ending}.png", kind) for ending, kind in _KINDS.items()]

    names = _output_names(files)
    claim(*(output for name in names for output in outputs(name)), inputs=files)
    for place, (file, name) in enumerate(zip(files, names, strict=True)):
        for frame in _readable(file, complain):
            page = frame.original
            if not isinstance(page, Page):
                shape = {"pixel_aspect_ratio": (round(1000 * frame.aspect), 1000)}
                page = Page(frame.pixels, Image.fromarray(frame.pixels), shape)
            number = f"#{frame.number}" if frame.number or frame.total != 1 else ""
            (mask_path, _), (overlay_path, _) = pair = outputs(name + number)
            claim(*pair, inputs=files if number else ())
            mask = detector.segment(frame.pixels, threads=threads)
            share = _write(replace(page, number=None), mask, mask_path, overlay_path)
            yield place, f"{file}{number}", share


def _readable(file: Path, complain: Callable[[str], None]) -> Iterator[Frame]:
    try:
        yield from read_frames(file, complain)
    except Error as error:
        complain(str(error))


def _write(page: Page, mask: NDArray[np.bool_], mask_path: Path, overlay_path: Path) -> float:
    """Transparent pixels are of no class, or the mask would outline what they hide."""
    picture = Picture.of(page, coloured=True)
    if (alpha := picture.canvas().alpha) is not None:
        mask = mask & (alpha > 0)

    def tint(canvas: Canvas) -> None:
        layer = Image.fromarray(mask[:, :, None] * np.array(_TINT, np.uint8))
        replace(canvas, alpha=None).paint(layer)

    media.save_picture(Image.fromarray(mask * np.uint8(255)), mask_path, media.MASK_MARK)
    with writing_pictures(overlay_path, page, media.OVERLAY_MARK, as_png=True) as add:
        add(picture, tint)
    return float(mask.mean())


def _output_names(images: list[Path]) -> list[str]:
    """Each image's stem; those that share one are numbered, so that none is overwritten."""
    counts = Counter(image.stem.casefold() for image in images)
    taken, names = set(counts), []
    for image in images:
        name, number = image.stem, 0
        while counts[image.stem.casefold()] > 1 and name.casefold() in taken:
            number += 1
            name = f"{image.stem}_{number}"
        taken.add(name.casefold())
        names.append(name)
    return names
