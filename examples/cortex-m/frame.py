"""Write a picture as the board's camera gives it: 320x240 in grey, and then in RGB565."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

picture = Image.open(sys.argv[1])
grey, colour = (ImageOps.pad(picture.convert(mode), (320, 240)) for mode in ("L", "RGB"))
red, green, blue = np.moveaxis(np.asarray(colour, "<u2"), -1, 0)
words = red >> 3 << 11 | green >> 2 << 5 | blue >> 3
Path(sys.argv[2]).write_bytes(grey.tobytes() + words.tobytes())
