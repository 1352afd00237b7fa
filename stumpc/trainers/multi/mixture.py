"""MCBQ's weighting function Q: a Gaussian mixture on the positives' first principal components."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model.gate import mode_shares

Array = NDArray[Any]  # the kernels' name for it would load numba, which the tracker does without

SHUT = 1e-9  # the lowest gate, so that every sample keeps some weight
_EM_ROUNDS = 30
_FEWEST = 1e-6  # the mass that an empty mode keeps, so that it can fill again


class Mixture:
    """Points are [sample, coordinate], and shares are [mode, sample].

    Each mode is widened by `blur` times the spread of all the points. That softens the split, and
    keeps a mode with few points from collapsing.
    """

    def __init__(
        self, points: Array, shares: Array, dimensions: int = 30, blur: float = 0.05
    ) -> None:
        self.blur, self.mean = blur, points.mean(0, np.float64)
        self._take_axes((points - self.mean) / np.sqrt(len(points)), dimensions)
        self.masses = np.full(len(shares), _FEWEST)
        self.centres = np.tile(self.mean, (len(shares), 1))
        self.scatters = np.zeros((len(shares), len(self.axes), len(self.axes)))
        self.fit_modes(points, shares)

    def project(self, points: Array) -> Array:
        return np.asarray(points @ self.axes.T)

    def gates(self, projected: Array) -> Array:
        """Each mode's posterior probability."""
        shares = mode_shares(projected, self.log_weights, self.places, self.whiteners)
        return np.maximum(shares, SHUT)

    def settle(self, points: Array) -> None:
        """Plain expectation-maximisation."""
        projected = self.project(points)
        for _ in range(_EM_ROUNDS):
            self.fit_modes(points, self.gates(projected))

    def fit_modes(self, points: Array, shares: Array, kept: Array | float = 0.0) -> None:
        """Algorithm 1's last step. Each mode first keeps this share of its old mass."""
        old = np.maximum(self.masses * kept, _FEWEST)
        self.masses = old + shares.sum(1)
        centres = (old[:, None] * self.centres + shares @ points) / self.masses[:, None]
        moves, self.centres = self.project(centres - self.centres), centres
        self.places = self.project(centres)
        offsets = self.project(points) - self.places[:, None]
        scatters = old[:, None, None] * (self.scatters + moves[:, :, None] * moves[:, None])
        scatters += (shares[:, :, None] * offsets).mT @ offsets
        self.scatters = scatters / self.masses[:, None, None]
        roots = np.linalg.cholesky(self.scatters + np.diag(self.blur * self.variances))
        self.whiteners = np.linalg.inv(roots)
        self.log_weights = np.log(self.masses) - np.log(roots.diagonal(0, 1, 2)).sum(1)

    def update(self, points: Array, shares: Array, rate: float) -> None:
        """Merge new points into the eigenspace (Hall, Marshall and Martin), then into the modes.

        The points take the share `rate` of the whole. A mode forgets only as far as it is fed.
        """
        mean, before = points.mean(0), self.axes
        spread = np.vstack([
            np.sqrt((1 - rate) * self.variances)[:, None] * self.axes,
            np.sqrt(rate / len(points)) * (points - mean),
            np.sqrt(rate * (1 - rate)) * (mean - self.mean),
        ])  # fmt: skip
        self.mean += rate * (mean - self.mean)
        self._take_axes(spread, len(before))
        turn = self.axes @ before.T
        self.scatters = turn @ self.scatters @ turn.T
        fed = shares * rate * self.masses.sum() / len(points)
        self.fit_modes(points, fed, 1 - rate * shares.mean(1))

    def _take_axes(self, spread: Array, dimensions: int) -> None:
        """The leading eigenvectors of the covariance `spread.T @ spread`."""
        if len(spread) > spread.shape[1]:  # a triangular factor has the same, and is quicker
            spread = np.asarray(np.linalg.qr(spread, "r"))
        _, deviations, axes = np.linalg.svd(spread, full_matrices=False)
        self.axes = axes[:dimensions]
        self.variances = np.maximum(deviations[:dimensions], 1e-3 * deviations[0] + 1e-9) ** 2
