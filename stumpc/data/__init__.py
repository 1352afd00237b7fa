"""Data sets: annotations and their readers, samples, splits, IoU and metrics."""
