"""Writes an untrained YOLOv8n, which takes as long as a trained one: networks.py SIDE CLASSES FILE.

Ultralytics is under the AGPL, so this runs in an environment of its own.
"""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

side, classes, output = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]).absolute()
with tempfile.TemporaryDirectory(dir=output.parent) as folder, chdir(folder):
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=folder)
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    network = YOLO("yolov8n.yaml")
    arguments = network.model.args
    network.model = DetectionModel("yolov8n.yaml", nc=classes, verbose=False)
    network.model.args, network.model.task = arguments, "detect"
    Path(network.export(format="onnx", imgsz=side, simplify=False)).rename(output)
