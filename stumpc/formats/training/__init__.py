"""Training inputs: crops, backgrounds, and annotations, which come in through `dataset`."""
