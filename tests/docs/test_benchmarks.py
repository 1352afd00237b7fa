"""Every benchmark command in the docs and the Makefile does some of its work, on tiny inputs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import stumpc
from tests.compiler.exports import needs
from tests.docs.tiny_data import write_tiny_data

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read Linux's /proc"),
]

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "tests/released/81b3646/models"
# What stands for a reader's own words, and for long jobs.
WORDS = {
    "MODEL": MODELS / "grey.json.gz",
    "FOLDER_OF_PHOTOS": MODELS.parent / "unseen",
    "stumpc/bundled/face.json.gz": "face.json.gz",
    "stumpc/bundled/face-frontal.json.gz": "face.json.gz",
    "1000": 2,
    "10000": 3,
    "200000": 500,
}
TRACKING_JOBS = "first-frame", "lost", "paper", "several"  # the others need OpenCV's CSRT
EMULATED = "cortex_m", "scan.channels", "shortening.small_core", "shortening.no_slower"


def commands():
    pages = [ROOT / "README.md", ROOT / "Makefile", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    found = re.findall(r"python -m (benchmarks[^`#\n]*)", text)
    return sorted({line.strip().replace("JOB", job) for line in found for job in TRACKING_JOBS})


@pytest.fixture(scope="module")
def runner(shared, tmp_path_factory):
    data = tmp_path_factory.mktemp("tiny")
    write_tiny_data(shared, data)
    where = os.environ | {
        "STUMPC_DATA": str(data),
        "PYTHONPATH": str(ROOT),
        "PYTHON": sys.executable,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MAKEFLAGS": "",
        "OMP_NUM_THREADS": "1",  # OpenMP's threads do not survive a fork
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "tests.docs.tiny_runs"]
    with subprocess.Popen(command, env=where, **pipes) as process:

        def run(folder, words):
            print(json.dumps([str(folder), words]), file=process.stdin, flush=True)
            return int(process.stdout.readline()), (folder / "printed.txt").read_text()

        yield run


@pytest.mark.parametrize("command", commands())
def test_it_starts(command, runner, tmp_path):
    words = [str(WORDS.get(word, word)) for word in command.split()]
    if words[0].endswith(EMULATED):
        needs("make", "arm-none-eabi-gcc", "qemu-system-arm")
    if words[0].endswith("incremental"):
        stumpc.write(stumpc.read("face-frontal"), tmp_path / "face.json")
    status, printed = runner(tmp_path, words)
    assert status == 0, printed
    assert re.search(r"\d", printed) or words[0].endswith("training.peer"), "it printed no figure"
