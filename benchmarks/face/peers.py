"""OpenCV's two face detectors, with the interface that `stumpc.evaluate` asks of a detector."""

from types import SimpleNamespace

import cv2
import numpy as np

from benchmarks.datasets import Pixels, data_folder, frame_of
from stumpc.formats.images import rgb


class Alt2:
    def __init__(self) -> None:
        self.peer = cv2.CascadeClassifier(
            cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml"
        )

    def detect(self, image: Pixels, min_neighbors: int | None = None) -> SimpleNamespace:
        boxes, counts = self.peer.detectMultiScale2(image, 1.1, min_neighbors or 3)
        return SimpleNamespace(boxes=np.reshape(boxes, (-1, 4)), scores=np.ravel(counts))


class YuNet:
    """With `square`, its boxes are made from its landmarks, as MIT+CMU's are."""

    def __init__(self, least_score: float = 0.3, square: bool = True) -> None:
        self.square = square
        path = str(data_folder() / "yunet_n.onnx")
        self.peer = cv2.FaceDetectorYN.create(path, "", (640, 480), least_score)

    def detect(self, image: Pixels, min_neighbors: int | None = None) -> SimpleNamespace:
        self.peer.setInputSize(image.shape[1::-1])
        rows = self.peer.detect(np.ascontiguousarray(rgb(image)[..., ::-1]))[1]
        rows = np.empty((0, 15)) if rows is None else rows
        centres, sides = frame_of(landmarks := rows[:, 4:14].reshape(-1, 5, 2))
        boxes = np.column_stack([centres - sides[:, None] / 2, sides, sides])
        boxes = boxes if self.square else rows[:, :4]
        return SimpleNamespace(boxes=boxes, scores=rows[:, 14], landmarks=landmarks)
