"""Models of table rows, and segmenters, whose patches become rows."""
