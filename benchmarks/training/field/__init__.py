"""The trainer at its defaults on twelve data sets that people published with their YOLO runs."""
