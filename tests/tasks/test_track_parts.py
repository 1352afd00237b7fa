import numpy as np
import pytest

from stumpc.model import CellWindow
from stumpc.model.channels import Channel
from stumpc.model.octaves import Octaves
from stumpc.tasks.track.filter import _ANCHOR, _Samples
from stumpc.tasks.track.fourier import Fourier
from stumpc.tasks.track.planes import PLANES, Planes
from tests.clips import frame

ONES = np.ones(PLANES, np.float32)


def test_planes_are_the_detectors_channels():
    image = np.dstack([frame()] * 3)
    cells = Octaves(image, CellWindow(32, 32)).cells_at(np.array([[40, 60, 32, 32]]))[0]
    planes = Planes(image).cut([(56, 76, 4, 0, 0, 4)], (8, 8), ONES)[0]
    for channel, expected in enumerate(cells[: Channel.BLUE].astype(float)):
        if channel != Channel.EDGES:
            expected = np.sqrt(expected) if channel > Channel.EDGES else expected
            assert planes[channel] == pytest.approx(expected - expected.mean(), abs=1e-3)


def test_a_turned_lattice_undoes_a_turned_frame():
    image = frame()[:128, :128]
    upright = Planes(image).cut([(64, 64, 4, 0, 0, 2)], (9, 7), ONES)
    clockwise = Planes(np.rot90(image, -1)).cut([(64, 64, 0, 4, -2, 0)], (9, 7), ONES)
    assert clockwise == pytest.approx(upright, abs=1e-3)


def test_spectra_multiply_as_planes_correlate():
    rng = np.random.default_rng(0)
    region, weights = np.zeros((12, 16), np.float32), rng.normal(size=(4, 6)).astype(np.float32)
    region[2:6, 8:14] = weights  # two rows above the middle, and three columns to its right
    whole, own, corners = (Fourier(shape, (12, 16)) for shape in ((12, 16), (4, 6), (13, 17)))
    response = corners.backward(whole.forward(region) * own.forward(weights).conj())
    assert divmod(response.argmax(), 17) == (6 - 2, 8 + 3)


def test_merged_samples_keep_their_mean_and_covariance():
    """Three looks come again and again, so merging them loses nothing."""
    rng, samples = np.random.default_rng(0), _Samples((4, 8))
    *looks, probe = rng.normal(size=(5, PLANES, 4, 16)).astype(np.float32).view(np.complex64)
    samples.anchor(looks[0])
    weights = np.eye(4)[0]
    for look in rng.integers(1, 4, 40):
        samples.add(looks[look], looks[look].real.ravel(), 0.1)
        weights = 0.9 * weights + 0.1 * np.eye(4)[look]
    weighted = list(zip((1 - _ANCHOR) * weights + _ANCHOR * np.eye(4)[0], looks, strict=True))
    assert samples.mean() == pytest.approx(sum(w * x for w, x in weighted), abs=1e-4)
    expected = sum(w * x * (x.conj() * probe).sum(0) for w, x in weighted)
    assert samples.weigh(probe) == pytest.approx(expected, abs=1e-3)
