"""Pictures into a file of their original's format, with no metadata but how they look."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from stumpc.formats.canvas import Edit
from stumpc.formats.decoding import Page
from stumpc.formats.decoding.opening import content
from stumpc.formats.encoding.palette import in_palette
from stumpc.formats.encoding.pictures import Picture
from stumpc.formats.encoding.png import PngWriter
from stumpc.formats.files import filling
from stumpc.formats.images import Unencodable

KEPT_SUFFIXES = frozenset(
    {".apng", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jpeg", ".jpg", ".mpo", ".png", ".tif"}
    | {".tiff", ".webp"}
)
_QUALITY = 95
_HEIF_LOOKS = (
    "ambient_viewing_environment",
    "content_light_level",
    "mastering_display_colour_volume",
    "nclx_profile",
    "pixel_aspect_ratio",
)


class _Writer(Protocol):
    def add(self, picture: Picture) -> None: ...
    def close(self) -> None: ...


@contextmanager
def writing_pictures(
    path: Path, first: Page, mark: str, as_png: bool = False
) -> Iterator[Callable[[Picture, Edit], None]]:
    """Yield a function that edits and adds a page. The format is the `first`'s, or else PNG."""
    with filling(path) as scratch, scratch.open("wb") as file:
        writer: _Writer
        if first.format in ("BMP", "GIF", "JPEG", "MPO", "WEBP") and not as_png:
            writer = _PillowWriter(file, first, mark)
        elif first.format == "TIFF" and not as_png:
            writer = _TiffWriter(file, mark)
        elif first.format == "HEIF" and not as_png:
            writer = _HeifWriter(file, mark)
        else:
            writer = PngWriter(file, _exif(first, mark))

        def add(picture: Picture, edit: Edit) -> None:
            edit(picture.canvas())
            with _encoding():
                writer.add(picture)

        yield add
        with _encoding():
            writer.close()


@contextmanager
def _encoding() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, OSError, struct.error) as error:
        if getattr(error, "errno", None):  # the disk's fault, and not the picture's
            raise
        raise Unencodable(f"its copy cannot be written: {error}") from error


class _PillowWriter:
    """Pillow takes all the frames of a file at once."""

    def __init__(self, file: IO[bytes], first: Page, mark: str) -> None:
        self._file, self._first, self._mark = file, first, mark
        self._images: list[Image.Image] = []
        self._options: dict[str, Any] = {"exif": _exif(first, mark), "quality": _QUALITY}
        self._durations: list[float] = []

    def add(self, picture: Picture) -> None:
        self._images.append(in_palette(picture) if self._first.format == "GIF" else picture.image())
        self._durations.append(picture.page.milliseconds or 0)
        self._options.setdefault("icc_profile", picture.profile or b"")

    def close(self) -> None:
        page, options, (image, *rest) = self._first, self._options, self._images
        options |= {"dpi": page.density} if page.density else {}
        options |= {"loop": page.info["loop"]} if "loop" in page.info else {}
        if rest:
            options |= {"save_all": True, "append_images": rest, "duration": self._durations}
        if page.format in ("JPEG", "MPO"):
            options |= _jpeg_options(page)
        elif page.format == "WEBP":
            coding = re.search(b"VP8[ L]", content(page.file))
            options |= {"lossless": bool(coding and coding[0] == b"VP8L"), "exact": True}
        elif page.format == "GIF":
            is_clear = any("transparency" in frame.info for frame in self._images)
            options |= {"comment": self._mark, "disposal": 2 if is_clear else 1, "optimize": False}
        image.save(written := io.BytesIO(), page.format, **options)
        whole = bytearray(written.getbuffer())
        if page.format in ("JPEG", "MPO") and page.density and "dpi" not in page.info:
            whole[whole.index(b"JFIF") + 7] = 0  # the density has no unit
        if page.format == "BMP":  # it has no metadata, and readers stop at its pixels
            whole += self._mark.encode()
        self._file.write(whole)


class _TiffWriter:
    def __init__(self, file: IO[bytes], mark: str) -> None:
        from tifffile import TiffWriter

        self._writer, self._mark = TiffWriter(file), mark

    def add(self, picture: Picture) -> None:
        samples, page = picture.samples, picture.page
        self._writer.write(
            samples[:, :, 0] if picture.mode == "L" else samples,
            photometric={"L": "minisblack", "R": "rgb", "C": "separated"}[picture.mode[0]],
            planarconfig=None if picture.mode == "L" else "contig",
            extrasamples=["unassalpha"] if picture.mode.endswith("A") else None,
            iccprofile=picture.profile,
            resolution=page.density,
            resolutionunit="inch" if "dpi" in page.info else "none",
            compression="zlib",
            compressionargs={"level": 1},
            software=self._mark,
            metadata=None,
        )

    def close(self) -> None:
        self._writer.close()


class _HeifWriter:
    def __init__(self, file: IO[bytes], mark: str) -> None:
        from pillow_heif import HeifFile

        self._file, self._mark, self._whole = file, mark, HeifFile()

    def add(self, picture: Picture) -> None:
        samples, info = picture.samples, picture.page.info
        mode = picture.mode + (";16" if samples.dtype == np.uint16 else "")
        added = self._whole.add_frombytes(mode, samples.shape[1::-1], samples.tobytes())
        added.info |= {key: info[key] for key in _HEIF_LOOKS if key in info}
        added.info |= info.get("nclx_profile", {})  # which the encoder's own must agree with
        added.info |= {"icc_profile": picture.profile, "primary": info.get("primary", False)}
        added.info |= {"exif": _exif(picture.page, self._mark), "chroma": info.get("chroma", 420)}

    def close(self) -> None:
        self._whole.save(self._file, quality=80, enc_params={"preset": "fast"})


def _exif(page: Page, mark: str) -> bytes:
    """stumpc's mark, and the tags by which a camera says Adobe RGB without a profile."""
    exif, names = Image.Exif(), ExifTags.Base
    exif[names.Software] = mark  # which editors drop or overwrite
    with suppress(Exception):  # good pixels may come with a broken block
        (own := Image.Exif()).load(page.info["exif"])
        if own.get_ifd(ExifTags.IFD.Interop)[names.InteropIndex] == "R03":
            interop = {names.InteropIndex: "R03"}
            exif[ExifTags.IFD.Exif] = {names.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: interop}
    return exif.tobytes()


def _jpeg_options(page: Page) -> dict[str, Any]:
    """With the original's own tables, blocks that were not edited or moved stay as they were."""
    original: Any = page.image
    if not isinstance(original, JpegImagePlugin.JpegImageFile):
        return {}
    sampling = JpegImagePlugin.get_sampling(original)
    if page.orientation > 1 or original.mode == "L":
        return {"subsampling": 2 if sampling == 2 else 0}
    return {"subsampling": max(sampling, 0), "qtables": original.quantization, "quality": -1}
