"""Training inputs: crops, boxes in the common annotation formats, and backgrounds."""
