import pickle
import socket
import sys
import time
from itertools import count, islice

import numpy as np
import pytest

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.model import Model, Sum, Window
from stumpc.runtime.workers import open_workers
from tests.cluster import cluster
from tests.pictures import portrait


def test_results_keep_their_order_and_work_stays_near_the_reader():
    def late(number):
        time.sleep(0.002 * (3 - number % 4))
        return -number

    numbers = count()
    with open_workers(None, 4) as workers:
        assert list(islice(workers.map(late, numbers), 50)) == [-n for n in range(50)]
    assert 50 < next(numbers) <= 62


def test_a_failure_comes_in_its_turn():
    with open_workers(None, 2) as workers:
        results = workers.map(int, ["1", "two", "3"])
        assert next(results) == 1
        with pytest.raises(ValueError, match="two"):
            next(results)


@pytest.mark.slow
def test_every_kind_of_detector_can_be_sent(stock, tmp_path):
    model = stumpc.read(stock / "haarcascade_license_plate_rus_16stages.xml")
    stumpc.compile(model).save(tmp_path / "saved.so")
    kinds = stumpc.compile(model), interpret(model), stumpc.load(tmp_path / "saved.so")
    patches = np.random.default_rng(0).permutation(portrait()[:, :, 0].reshape(-1, 16, 64))
    for detector in kinds:
        received = pickle.loads(pickle.dumps(detector))
        assert received.fingerprint() == detector.fingerprint()
        scores = received.decision_function(patches)
        np.testing.assert_array_equal(scores, kinds[0].decision_function(patches))


def test_a_detector_outlives_changes_to_its_file(tmp_path):
    path = tmp_path / "model.json"
    stumpc.write(Model(Window(8, 9), Sum(())), path)
    stumpc.compile(path)
    warm = stumpc.compile(path)
    stumpc.write(Model(Window(5, 5), Sum(())), path)
    assert pickle.loads(pickle.dumps(warm)).window == Window(8, 9)


@pytest.mark.parametrize(("scheduler", "cause"), [(8786, "not int"), (" ", "is empty")])
def test_a_wrong_scheduler_is_named(scheduler, cause):
    with pytest.raises(stumpc.Error, match=cause), open_workers(scheduler, 1):
        pass


def test_an_address_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")  # before any setting, or its defaults are rolled back too
    dask = pytest.importorskip("dask")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with (
            pytest.raises(stumpc.Error, match=f"cannot reach .* {address}"),
            open_workers(address, 1),
        ):
            pass
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(stumpc.Error, match="dask extra"), open_workers(address, 1):
            pass


def test_losing_the_scheduler_ends_the_job():
    with cluster() as client, open_workers(client.scheduler.address, 1) as workers:
        results = workers.map(abs, count())
        assert list(islice(results, 3)) == [0, 1, 2]
        client.cluster.close()
        with pytest.raises(stumpc.Error, match="scheduler was lost"):
            list(results)
