"""Varied copies of pictures, for the trainers and the optimiser."""
