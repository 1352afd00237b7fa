import numpy as np
import pytest
from PIL import Image

from stumpc.compiler.pipeline import interpret
from stumpc.data.sources import read_backgrounds
from stumpc.trainers.cascade import mining
from tests.cluster import cluster
from tests.trainers.scenes import textures


@pytest.mark.slow
def test_a_cluster_gives_the_same_model(train, tmp_path, monkeypatch):
    with cluster() as client:
        monkeypatch.chdir(tmp_path)  # which the workers do not follow
        for number, image in enumerate(textures(12, 40, 50, seed=5)):
            Image.fromarray(image).save(f"{number}.png")
        model = train(backgrounds=".", stages=6, scheduler=client.scheduler.address)
        log = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert model == train(backgrounds=".", stages=6)
    assert log > 10 * model.notes["layers"]


def test_a_workers_scan_gives_the_negatives_of_the_miners_own(train, monkeypatch):
    detector = interpret(train())

    def mine():
        miner = mining.Miner.start(read_backgrounds(textures(9, 60, 70)), detector.window, 8, 0)
        miner.rate = 1e-3
        windows = miner.refill(detector, 300, np.random.default_rng(0), 2, id)
        return miner.stock.tobytes(), miner.queue, miner.rate, windows

    with monkeypatch.context() as patch:
        patch.delattr(mining.Miner, "_scan_here")
        patch.setattr(mining, "_MOST_SENT", 10**6)
        ahead = mine()
    monkeypatch.setattr(mining, "_MOST_SENT", -1)
    assert ahead == mine()
    assert ahead[0]
