"""Image files and Pillow images as upright pixels: whatever `cv2.imread` reads, at any depth."""

from stumpc.formats.decoding.reading import decoded, stored_shape, upright_image

__all__ = ["decoded", "stored_shape", "upright_image"]
