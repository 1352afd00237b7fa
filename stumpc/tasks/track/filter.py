"""A correlation filter: ridge regression from every window of a region to a peak on the target.

Weights cost more the further they lie from the target's centre, and are fitted to a few merged
samples by conjugate gradients, after Danelljan, Bhat, Khan and Felsberg's ECO.
"""

import math

import numpy as np

from stumpc.compiler.tracking import kernels
from stumpc.runtime.library import ffi
from stumpc.tasks.track.fourier import Fourier
from stumpc.tasks.track.geometry import SIDE, Layout, centred
from stumpc.tasks.track.planes import PLANES
from stumpc.trainers.multi.mixture import Array

_PEAK = 0.07  # sides: the deviation of the wanted response
# A weight costs _RIDGE * (1 + edge * radius^2)^2. One frame cannot tell the target's edge from the
# background in its box, so `edge` starts high, and falls as other frames take over.
_RIDGE, _FIRST_EDGE, _LATER_EDGE = 0.06, 6.0, 1.5
_TAPER = 0.4  # the outer share of a region that fades
_CALM = 0.05  # added to a region's energy, so that a blank one stays blank
_SLOTS = 10
_ANCHOR = 0.12  # the weight that the labelled frames keep
_FIRST_STEPS, _STEPS = 20, 2


class Filter:
    """Responses are on the corners of a region's cells: the middle one stands for no move."""

    def __init__(self, layout: Layout) -> None:
        rows, columns = region = layout.region
        self._region, self._own = Fourier(region, region), Fourier(layout.filter, region)
        self._response = Fourier((rows + 1, columns + 1), region)
        self._window = np.outer(_taper(rows), _taper(columns))
        self._radii = layout.squared_radii(layout.filter).astype(np.float32)
        spread = 2 * np.pi * (_PEAK * SIDE) ** 2
        self._peak = (spread * np.exp(-np.pi * spread * self._region.squared_frequencies)).astype(
            np.float32
        )
        self._samples = _Samples(self._peak.shape)
        self.weights: Array = np.zeros((PLANES, *layout.filter), np.float32)
        self._spectrum = self._own.forward(self.weights)

    def respond(self, region: Array) -> Array:
        return self._response.backward((self._transformed(region) * self._spectrum).sum(0))

    def study(self, region: Array) -> None:
        """Take in a labelled frame. `settle` follows the last."""
        self._samples.anchor(self._transformed(region))

    def settle(self) -> None:
        self._fit(_FIRST_STEPS)

    def learn(self, region: Array, share: float) -> None:
        spectrum = self._transformed(region)
        self._samples.add(spectrum, self._own.backward(spectrum).ravel(), share)
        self._fit(_STEPS)

    def _transformed(self, region: Array) -> Array:
        faded = region * self._window
        faded *= 1 / math.sqrt(np.vdot(faded, faded) / self._window.size + _CALM)
        return self._region.forward(faded)

    def _fit(self, steps: int) -> None:
        """A few steps from the last weights. Stopping early also guards against overfitting."""
        own, samples = self._own, self._samples
        edge = _LATER_EDGE + (_FIRST_EDGE - _LATER_EDGE) * samples.youth
        cost = _RIDGE * self._window.size * (1 + edge * self._radii) ** 2
        # The preconditioner evens out the samples' energy by frequency, and the cost by place.
        energy, typical = samples.energy, samples.energy.mean()
        by_frequency = 1 / (0.7 * energy + (0.3 * energy.mean(0) + cost.mean()))
        by_place = np.sqrt((typical + cost.mean()) / (typical + cost))
        wanted = samples.mean() * self._peak - samples.weigh(self._spectrum.conj())
        residual = own.backward(wanted) - cost * self.weights
        direction, last = np.zeros_like(residual), 1.0
        for _ in range(steps):
            eased = by_place * own.backward(own.forward(residual * by_place) * by_frequency)
            size = float(np.vdot(residual, eased)) + 1e-20
            direction, last = eased + size / last * direction, size
            effect = own.backward(samples.weigh(own.forward(direction))) + cost * direction
            step = size / (float(np.vdot(direction, effect)) + 1e-12)
            self.weights += step * direction
            residual -= step * effect
        self._spectrum = own.forward(self.weights).conj()


class _Samples:
    """Spectra with fading weights. Slot 0 is the mean of the labelled frames."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._sizes = _SLOTS, shape[0] * shape[1]
        self._blocks = np.zeros((self._sizes[1] // 16, _SLOTS, PLANES, 32), np.float32)
        self._weights = np.eye(1, _SLOTS, dtype=np.float32)[0]
        self._keys: Array | None = None  # each slot's planes around the target
        self._first, self._later = np.zeros((2, PLANES, *shape), np.complex64)
        self._labelled = 0
        self.energy: Array = np.zeros((PLANES, *shape), np.float32)

    @property
    def youth(self) -> float:
        """From 1 with a single frame, towards 0."""
        return float(self._weights[0]) / self._labelled

    def anchor(self, spectrum: Array) -> None:
        self._labelled += 1
        share = 1 / self._labelled
        self._first += share * (spectrum - self._first)
        self._blend(0, spectrum, share, share)

    def add(self, spectrum: Array, key: Array, share: float) -> None:
        """One slot is always free: afterwards, the two that lose least by it are merged (Ward)."""
        if self._keys is None:
            self._keys = np.zeros((_SLOTS, len(key)), np.float32)
        weights, keys = self._weights, self._keys
        slot = 1 + int(weights[1:].argmin())
        weights *= 1 - share
        weights[slot], keys[slot] = share, key
        self._later += share * (spectrum - self._later)
        self._blend(slot, spectrum, 1, share)
        if weights[1:].all():
            self._merge(weights[1:], keys[1:], self._blocks[:, 1:])
        weights[0] *= weights[0] > 1e-9

    def mean(self) -> Array:
        kept = _ANCHOR + (1 - _ANCHOR) * float(self._weights[0])
        return kept * self._first + (1 - _ANCHOR) * self._later

    def weigh(self, spectrum: Array) -> Array:
        """The samples' covariance, times a spectrum."""
        weights, result = self._weights * (1 - _ANCHOR), np.empty_like(spectrum)
        weights[0] += _ANCHOR
        buffers = map(ffi.from_buffer, (weights, spectrum, result))
        kernels().weigh_spectrum(ffi.from_buffer(self._blocks), *self._sizes, *buffers)
        return result

    def _blend(self, slot: int, spectrum: Array, of_slot: float, of_all: float) -> None:
        blocks, given = ffi.from_buffer(self._blocks), ffi.from_buffer(spectrum)
        kernels().remember(blocks, *self._sizes, slot, given, of_slot)
        self.energy += of_all * (np.square(np.abs(spectrum)) - self.energy)

    @staticmethod
    def _merge(weights: Array, keys: Array, blocks: Array) -> None:
        products = keys @ keys.T
        distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
        losses = distances / (1 / weights + 1 / weights[:, None])
        np.fill_diagonal(losses, np.inf)
        kept, freed = divmod(int(losses.argmin()), len(weights))
        weights[kept] += weights[freed]
        share, weights[freed] = weights[freed] / weights[kept], 0
        keys[kept] += share * (keys[freed] - keys[kept])
        blocks[:, kept] += share * (blocks[:, freed] - blocks[:, kept])


def _taper(count: int) -> Array:
    inwards = 1 - abs(centred(count)) / (count / 2)
    return np.asarray(np.sin(np.pi / 2 * np.minimum(inwards / _TAPER, 1)) ** 2, np.float32)
