"""Ways to ship a model, side by side: each is built, and measured on unseen samples."""

from stumpc.tasks.compare.candidates import METHODS
from stumpc.tasks.compare.run import SHAPES, Comparison, compare

__all__ = ["METHODS", "SHAPES", "Comparison", "compare"]
