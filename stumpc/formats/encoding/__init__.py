"""Edited copies of image files, which look as their originals do and carry nothing else of them."""

from stumpc.formats.encoding.pictures import Picture
from stumpc.formats.encoding.writing import KEPT_SUFFIXES, writing_pictures

__all__ = ["KEPT_SUFFIXES", "Picture", "writing_pictures"]
