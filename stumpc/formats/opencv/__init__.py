"""OpenCV cascade files: their storage syntaxes, reading and writing."""
