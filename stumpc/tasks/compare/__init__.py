"""Ways to ship a model, side by side: each is built, and measured on unseen samples."""

from stumpc.tasks.compare.run import METHODS, SHAPES, Comparison, compare

__all__ = ["METHODS", "SHAPES", "Comparison", "compare"]
