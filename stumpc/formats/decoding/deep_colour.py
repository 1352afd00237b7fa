"""Of 16-bit colour Pillow keeps one byte, which leaves little of 10- to 14-bit data.

Its decoders can be told which byte, so reading a file twice gives both.
"""

import re
import sys
from typing import Any

_OTHER_END = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def aim_at_high_bytes(image: Any) -> None:
    """Only a PPM needs it, whose values Pillow would round."""
    if image.format == "PPM" and image.mode == "RGB":
        codec, _, _, given = image.tile[0]
        if codec == "ppm" and given[-1] > 255:
            image.info["white"] = given[-1]
            _retile(image, 0, "raw", ("RGB;16B", 0, 1))


def aim_at_low_bytes(image: Any) -> None:
    """Raises LookupError if the image has none."""
    if not image.tile:
        raise LookupError
    for index, (codec, _, _, given) in enumerate(image.tile):
        layout, *rest = (given,) if isinstance(given, str) else given
        if not re.fullmatch("RGB[AX]?;16[BLN]", layout):
            raise LookupError(layout)
        _retile(image, index, codec, (layout[:-1] + _OTHER_END[layout[-1]], *rest))


def _retile(image: Any, index: int, codec: str, arguments: tuple[Any, ...]) -> None:
    image.tile[index] = image.tile[index]._replace(codec_name=codec, args=arguments)
