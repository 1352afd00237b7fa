"""Image files and Pillow images as upright pixels: HEIC, and whatever `cv2.imread` reads."""

from stumpc.formats.decoding.pages import Page, read_pages
from stumpc.formats.decoding.reading import decoded, stored_shape, upright_image

__all__ = ["Page", "decoded", "read_pages", "stored_shape", "upright_image"]
