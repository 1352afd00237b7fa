import logging
import os
import random
import shutil
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import settings

import stumpc

# Most of the time is the C compiler's, so libraries are built at -Og, in child processes too.
QUICK_CC = """sh -c 'for flag; do
    shift; test "$flag" = -O2 && flag=-Og; set -- "$@" "$flag"
done; exec cc "$@"' cc"""

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--shuffle", type=int, metavar="SEED", help="run the tests in a random order")


def pytest_configure():
    # Threads that spin as they wait would take the cores from the other workers.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if shutil.which("cc"):
        os.environ.setdefault("CC", QUICK_CC)


def pytest_collection_modifyitems(config, items):
    """Shuffles the files, and the tests of each. A file's tests stay together for its fixtures."""
    if (seed := config.getoption("shuffle")) is None:
        return
    rng = random.Random(seed)
    files = [list(tests) for _, tests in groupby(items, lambda item: item.path)]
    rng.shuffle(files)
    items[:] = [item for tests in files for item in rng.sample(tests, len(tests))]


@pytest.fixture
def optimised(monkeypatch):
    """Libraries are built as users build them."""
    if os.environ.get("CC") == QUICK_CC:
        monkeypatch.delenv("CC")


@pytest.fixture(autouse=True)
def restored_settings():
    """A command that runs in this process may silence the log, as its own process would."""
    yield
    logging.disable(logging.NOTSET)
    stumpc.set_threads(None)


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
