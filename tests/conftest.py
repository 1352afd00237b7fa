import os
from pathlib import Path

import pytest
from hypothesis import settings

import stumpc
from stumpc.compiler import toolchain

USERS_LEVEL = toolchain._OPTIMISE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Most of the time is the C compiler's, so only tests on real data get the users' -O2."""
    toolchain._OPTIMISE = USERS_LEVEL if {"shared", "stock"} & {*item.fixturenames} else "-Og"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Build into a folder that only this run's workers share, unless the caller names a cache."""
    own = tmp_path_factory.getbasetemp()
    run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    os.environ.setdefault("STUMPC_CACHE", str(run / "cache"))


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
