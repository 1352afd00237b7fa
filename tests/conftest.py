import os
from pathlib import Path

import pytest
from hypothesis import settings

import stumpc

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Build into a folder of this run's own, unless the caller has named a cache."""
    os.environ.setdefault("STUMPC_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared():
    """The folder of public images and cascades that STUMPC_DATA names."""
    if "STUMPC_DATA" not in os.environ:
        pytest.skip("STUMPC_DATA is not set")
    return Path(os.environ["STUMPC_DATA"]).resolve()


@pytest.fixture(scope="session")
def stock():
    """The folder of OpenCV's own Haar cascades."""
    return Path(pytest.importorskip("cv2").data.haarcascades)


@pytest.fixture(scope="session")
def cascade(stock):
    return stock / "haarcascade_frontalface_default.xml"


@pytest.fixture(scope="session")
def detector(cascade):
    return stumpc.compile(cascade)
