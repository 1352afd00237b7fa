"""`cv2.CascadeClassifier` and `cv2.groupRectangles`, with cv2's arguments and return types."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler import pipeline
from stumpc.errors import Error
from stumpc.formats.bundled import model_path
from stumpc.formats.files import PathLike
from stumpc.formats.images import pixels
from stumpc.model import CellWindow, Window
from stumpc.runtime.detector import Detections, Detector
from stumpc.runtime.library import HIT
from stumpc.runtime.scan import Size, boxes_of, is_number, whole_number

# cv2 answers with the empty tuple, not an empty array, when it finds nothing.
Found = NDArray[Any] | tuple[()]

# Scripts pass these as `flags`, and OpenCV 5 has dropped them.
CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8

_STOCK_HAS_GONE = (
    "; OpenCV 5 ships none, but `pip install --no-deps --target old-opencv "
    '"opencv-python-headless<5"` puts them in old-opencv/cv2/data'
)


class CascadeClassifier:
    """Gives OpenCV's boxes. Threads may share one; `stumpc.set_threads` sets how many it uses."""

    def __init__(self, filename: PathLike | bytes | None = None) -> None:
        self._detector: Detector | None = None
        self._why_empty = "no cascade has been loaded"
        if filename is not None:
            self.load(filename)

    def load(self, filename: PathLike | bytes) -> bool:
        """Returns False for a missing file, as cv2 does. A file that is not a cascade raises."""
        self._detector, self._why_empty = None, "no cascade has been loaded"
        if not isinstance(filename, str | bytes | os.PathLike):
            raise Error(f"a cascade is loaded from a path, not from {type(filename).__name__}")
        path = os.fspath(model_path(os.fsdecode(filename)))
        self._why_empty = f"{path}: the cascade could not be loaded"
        if not os.path.exists(path):  # noqa: PTH110 (a Path would read "" as ".")
            self._why_empty = f"{path}: no such file, so no cascade has been loaded"
            if Path(path).parent.match("cv2/data"):
                self._why_empty += _STOCK_HAS_GONE
            return False
        detector = pipeline.as_detector(path)
        if not isinstance(detector.input, Window | CellWindow):
            raise Error(f"{path}: this model is not a cascade, and finds no boxes")
        self._detector = detector
        return True

    def empty(self) -> bool:
        return self._detector is None

    def getOriginalWindowSize(self) -> tuple[int, int]:
        return self._loaded().window.width, self._loaded().window.height

    def getFeatureType(self) -> int:
        """0 for Haar, 1 for LBP, and for channels 2, which is OpenCV's number for HOG."""
        window = self._loaded().window
        return 2 if isinstance(window, CellWindow) else int(window.min_deviation is None)

    def isOldFormatCascade(self) -> bool:
        """Always False, since both formats are read into one model."""
        return False

    def detectMultiScale(
        self,
        image: NDArray[np.uint8],
        scaleFactor: float | None = None,
        minNeighbors: int | None = None,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> Found:
        """The boxes in a grey, BGR or BGRA image, as (N, 4): x, y, width, height.

        The defaults are the model's: for OpenCV's cascades, cv2's own 1.1 and 3.
        """
        found = self._detect(image, scaleFactor, minNeighbors, flags, minSize, maxSize)
        return _or_nothing(found.boxes)

    def detectMultiScale2(
        self,
        image: NDArray[np.uint8],
        scaleFactor: float | None = None,
        minNeighbors: int | None = None,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
    ) -> tuple[Found, Found]:
        """The boxes, and the number of windows in each."""
        found = self._detect(image, scaleFactor, minNeighbors, flags, minSize, maxSize)
        return _or_nothing(found.boxes), _or_nothing(found.neighbors)

    def detectMultiScale3(
        self,
        image: NDArray[np.uint8],
        scaleFactor: float | None = None,
        minNeighbors: int | None = None,
        flags: int = 0,
        minSize: Size = None,
        maxSize: Size = None,
        outputRejectLevels: bool = False,
    ) -> tuple[Found, Found, Found]:
        """The boxes, the number of stages that each passed, and its largest last-stage sum."""
        found = self._detect(image, scaleFactor, minNeighbors, flags, minSize, maxSize)
        levels = np.full(len(found), self._loaded().stages, np.int32)
        return _or_nothing(found.boxes), _or_nothing(levels), _or_nothing(found.totals)

    def _loaded(self) -> Detector:
        if self._detector is None:
            raise Error(self._why_empty)
        return self._detector

    def _detect(
        self, image: Any, factor: float | None, neighbors: int | None, flags: int | None,
        least: Size, most: Size,
    ) -> Detections:  # fmt: skip
        if flags is not None:  # they have no effect, but a size in their place must not be lost
            whole_number(flags, "flags, the argument before minSize,")
        if type(image).__name__ == "UMat":
            image = image.get()
        if isinstance(image, np.ndarray) and image.dtype != np.uint8:  # as cv2 refuses it
            raise Error(f"the image holds {image.dtype} values; convert it to uint8, from 0 to 255")
        detector, rgb = self._loaded(), pixels(image)
        if isinstance(image, np.ndarray) and rgb.ndim == 3:
            rgb = rgb[:, :, 2::-1]
        as_opencv = isinstance(detector.window, Window)
        if (sides := np.asarray(most)).shape == (2,) and 0 in sides:  # cv2 then limits neither
            most = None
        scan = detector.scan(rgb, factor, min_size=least, max_size=most, nearest_size=as_opencv)
        return scan.detections(detector.policy.min_neighbors if neighbors is None else neighbors)


def groupRectangles(
    rectList: Any, groupThreshold: int, eps: float | None = None
) -> tuple[Found, Found]:
    """The groups of more than `groupThreshold` similar rectangles, and the size of each."""
    threshold = whole_number(groupThreshold, "the group threshold")
    eps = 0.2 if eps is None else eps
    if not is_number(eps) or np.isnan(eps):
        raise Error(f"eps must be a number, not {eps!r}")
    rects = _rectangles(rectList)
    hits = np.zeros(len(rects), HIT)
    hits["x"], hits["y"], hits["width"], hits["height"] = rects.T
    hits["neighbors"] = 1
    groups = pipeline.grouping()(hits, threshold, float(eps))
    return _or_nothing(boxes_of(groups)), _or_nothing(groups["neighbors"].copy())


def _rectangles(given: Any) -> NDArray[np.int32]:
    complaint = Error("each rectangle must be four whole numbers: x, y, width and height")
    try:
        rects = np.array([] if given is None else given, np.float64)
    except (TypeError, ValueError):
        raise complaint from None
    whole = (np.abs(rects) < 2**31) & (rects == np.rint(rects))
    if rects.size and (rects.shape[1:] not in ((4,), (1, 4)) or not whole.all()):
        raise complaint
    return rects.reshape(-1, 4).astype(np.int32)


def _or_nothing(values: NDArray[Any]) -> Found:
    return values if len(values) else ()
