"""A page's own samples, to be edited and written again."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from stumpc.formats.canvas import Canvas, Samples
from stumpc.formats.decoding import Page, upright_image
from stumpc.formats.decoding.opening import content
from stumpc.formats.decoding.reading import deep_grey, with_low_bytes
from stumpc.formats.depth import eight_bits
from stumpc.formats.images import ImageLike, pixels

_BITS_A_SAMPLE, _PHOTOMETRIC, _WHITE_IS_ZERO = 0x0102, 0x0106, 0


@dataclass(frozen=True)
class Picture:
    """`samples` are (height, width, channels), in the `mode` L, LA, RGB, RGBA or CMYK at any depth.

    `profile` is the ICC profile that they are in, if there is one.
    """

    page: Page
    samples: Samples
    mode: str
    profile: bytes | None

    @classmethod
    def of(cls, page: Page, coloured: bool = False) -> Self:
        """A `coloured` picture is one that can be drawn on in colour."""
        samples, mode = _samples(page)
        profile = page.info.get("icc_profile") if page.image.mode != "LAB" else None
        picture = cls(page, samples, mode, profile or None)
        if coloured and mode[0] == "L":
            if profile or samples.dtype != np.uint16:
                picture = picture.in_srgb()
            else:
                channels = [0, 0, 0, 1][: samples.shape[2] + 2]
                picture = cls(page, samples[:, :, channels], mode.replace("L", "RGB"), None)
        picture.canvas().erase_hidden()
        return picture

    @classmethod
    def of_image(cls, image: ImageLike) -> Self:
        """Of an array, a Pillow image, or the picture that a file shows first."""
        values = pixels(image)
        own = Image.fromarray(values) if isinstance(image, np.ndarray) else upright_image(image)
        if own.mode[0] in "IF" or not (own.has_transparency_data or own.mode == "CMYK"):
            return cls.of(Page(values, Image.fromarray(values), own.info))
        return cls.of(Page(values, own, own.info))

    def canvas(self) -> Canvas:
        planes = list(np.moveaxis(self.samples, 2, 0))
        alpha = planes.pop() if self.mode.endswith("A") else None
        is_plain = self.samples.dtype == np.uint8
        white = 255.0 if is_plain else float(max(plane.max() for plane in planes))
        if self.mode == "CMYK":
            black, primaries = (
                np.array([white] * 3 + [0]),
                white * (1 - np.eye(3, 4)) * [1, 1, 1, 0],
            )
        else:
            black, primaries = np.zeros(len(planes)), white * np.eye(3, len(planes))
        size = self.samples.shape[1], self.samples.shape[0]
        return Canvas(size, planes, black, primaries, alpha, 255 if is_plain else 65535)

    def image(self) -> Image.Image:
        """In eight bits."""
        samples = self.samples
        if samples.dtype != np.uint8:
            colours = len(self.mode.removesuffix("A"))
            alpha = (samples[:, :, colours:] // 256).astype(np.uint8)
            samples = np.dstack([eight_bits(samples[:, :, :colours]), alpha])
        return Image.frombytes(self.mode, samples.shape[1::-1], samples.tobytes())

    def in_srgb(self) -> Self:
        """For an output that cannot hold its mode or its profile."""
        image = self.image()
        colours = image.convert(self.mode.removesuffix("A"))
        if self.profile:
            from PIL import ImageCms

            with suppress(ImageCms.PyCMSError):  # viewers, too, pass over a broken profile
                profiles = io.BytesIO(self.profile), ImageCms.createProfile("sRGB")
                colours = ImageCms.profileToProfile(colours, *profiles, outputMode="RGB") or colours
        colours = colours.convert("RGB")
        if self.mode.endswith("A"):
            colours.putalpha(image.getchannel("A"))
        return replace(self, samples=np.array(colours), mode=colours.mode, profile=None)


def _samples(page: Page) -> tuple[Samples, str]:
    image, key = page.image, page.image.info.get("transparency")
    if (deep := _deep_samples(page)) is not None:
        deep = np.atleast_3d(deep)
        if key is not None:  # the one colour that stands for no colour
            shown = (deep != key).any(2)
            deep = np.dstack([deep, shown * np.uint16(65535)])
        return deep, ("L", "LA", "RGB", "RGBA")[deep.shape[2] - 1]
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.mode == "CMYK":
        mode = "CMYK"
    elif page.format == "GIF":  # whose frames differ in their modes
        mode = "RGBA"
    elif image.has_transparency_data:
        mode += "A"
    return np.atleast_3d(np.array(image if image.mode == mode else image.convert(mode))), mode


def _deep_samples(page: Page) -> Samples | None:
    image = page.image
    if page.format == "HEIF" and page.info.get("bit_depth", 8) > 8:
        from pillow_heif import open_heif

        whole = open_heif(io.BytesIO(content(page.file)), convert_hdr_to_8bit=False)
        return np.array(whole[page.place])
    if image.mode[0] in "IF":
        values, tags = deep_grey(image), getattr(image, "tag_v2", {})
        if values.dtype == np.int32 and page.format != "TIFF":
            return values.astype(np.uint16)
        if values.dtype == np.int32 and tags.get(_BITS_A_SAMPLE) == (16,):
            return values.astype(np.int16)
        values = values.astype(values.dtype.newbyteorder("="))
        is_inverted = values.dtype == np.uint16 and tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO
        return ~values if is_inverted else values
    if not page.format or (page.format == "PNG" and page.number is not None):
        return None  # Pillow lays the frames of an animation over each other in eight bits
    deep = with_low_bytes(image, page.file, page.place)
    if deep is not None and (white := page.info.get("white")):
        return (deep * np.float32(65535 / white)).round().clip(0, 65535).astype(np.uint16)
    return deep
