"""A frame in the 256 colours of a GIF."""

import numpy as np
from PIL import Image

from stumpc.formats.encoding.pictures import Picture

TRANSPARENT = 255
_FAVOUR = 100  # so many edited pixels weigh as much as one that is as it was


def in_palette(picture: Picture) -> Image.Image:
    """The original's colours stay, but for any so rare that an edit's own matter more."""
    from scipy.spatial import KDTree

    rgb, shown = picture.samples[:, :, :3], picture.samples[:, :, 3] > 127
    packed = rgb[shown] @ np.array([1 << 16, 1 << 8, 1])
    _, firsts, which = np.unique(packed, return_index=True, return_inverse=True)
    colours, is_kept = rgb[shown][firsts], (rgb == _as_rgb(picture)).all(2)[shown]
    weights = np.bincount(which, np.where(is_kept, _FAVOUR, 1))
    palette = colours[np.argsort(-weights, kind="stable")[: 256 if shown.all() else TRANSPARENT]]
    indices = np.full(shown.shape, TRANSPARENT, np.uint8)
    if len(palette):
        indices[shown] = KDTree(palette).query(colours)[1][which]
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes().ljust(768, b"\0"))
    if not shown.all():
        image.info["transparency"] = TRANSPARENT
    return image


def _as_rgb(picture: Picture) -> np.ndarray:
    return np.atleast_3d(picture.page.pixels)[:, :, :3]
