"""Fourier transforms as products of small matrices, which pad and crop for free."""

import numpy as np

from stumpc.tasks.track.geometry import centred
from stumpc.trainers.multi.mixture import Array


class Fourier:
    """Between centred grids of `shape` and half spectra of `period`, less its highest frequency."""

    def __init__(self, shape: tuple[int, int], period: tuple[int, int]) -> None:
        down, across = np.fft.fftfreq(period[0]), np.fft.rfftfreq(period[1])[:-1]
        self.squared_frequencies: Array = down[:, None] ** 2 + across**2
        self._down = _waves(down, centred(shape[0]))
        self._up = np.ascontiguousarray(self._down.conj().T / (period[0] * period[1]))
        # Read as pairs of floats, complex waves go to and from real values in one product.
        waves = _waves(centred(shape[1]), across)
        self._across = waves.view(np.float32)
        self._back = (waves * np.float32(1 + (across > 0))).view(np.float32).T.copy()

    def forward(self, planes: Array) -> Array:
        return np.asarray(self._down @ _times(planes, self._across).view(np.complex64))

    def backward(self, spectra: Array) -> Array:
        return _times((self._up @ spectra).view(np.float32), self._back)


def _waves(first: Array, second: Array) -> Array:
    return np.asarray(np.exp(-2j * np.pi * np.outer(first, second)), np.complex64)


def _times(planes: Array, matrix: Array) -> Array:
    return np.asarray(planes @ matrix)
