import warnings

import pytest

from tests.trainers.scenes import marks, textures

QUICK = {"negatives": 400, "augment_to": 0, "effort": 0.1, "stages": 4, "base_size": 150}


@pytest.fixture(scope="session")
def train():
    """Trains a small ring detector."""
    from stumpc.trainers.train import train_cascade

    rings, backgrounds = marks(400, strength=0.3), textures(12, 100, 120, seed=5)

    def run(positives=rings, backgrounds=backgrounds, **options):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "base_size has no effect")
            return train_cascade(positives, backgrounds, (12, 12), **QUICK | options)

    return run
