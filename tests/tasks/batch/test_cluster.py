import os
import signal
from pathlib import Path

import pytest
from PIL import Image

import stumpc
from stumpc import Error, detect_many
from tests.cluster import cluster

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    with cluster() as client:
        yield client


def saved(model, inputs, on_result=lambda result: None, **options):
    detect_many(model, inputs, **options).save("out.jsonl", on_result=on_result)
    return Path("out.jsonl").read_bytes()


def test_an_address_gives_the_local_results_and_copies(client, detector, photos, clip):
    inputs = ["photos", "gone.png", clip]
    remote = saved(detector, inputs, scheduler=client.scheduler.address, draw="remote")
    assert remote == saved(detector, inputs, draw="local")
    assert len(remote.splitlines()) == 15
    assert all(Path("remote", n).read_bytes() == Path("local", n).read_bytes() for n in photos)


def test_each_worker_builds_for_its_own_cpu(client, cascade, detector):
    plain = stumpc.compile(cascade, isa="baseline")
    assert client.submit(getattr, plain, "vector_bits").result() == detector.vector_bits


def test_a_workers_complaint_keeps_its_words(client, detector, photos):
    Path("out/2.png").mkdir(parents=True)
    with pytest.raises(Error, match=r"out/2\.png: this is a folder"):
        saved(detector, photos, scheduler=client, draw="out")


def test_a_worker_may_be_killed_halfway(client, detector, photos, scene):
    for number in range(194):
        Image.fromarray(scene(number % 65)).save(f"photos/more{number:03}.jpg")
    victim = min(client.run(os.getpid).values())

    def kill(result):
        if result.image.endswith("more090.jpg"):
            os.kill(victim, signal.SIGKILL)

    assert saved(detector, "photos", kill, scheduler=client) == saved(detector, "photos")
    assert victim not in client.run(os.getpid).values()
