"""Every command that writes, on a full disk and in a read-only folder."""

import errno
import os
import re
import sys
from pathlib import Path

import pytest

from tests.cli.writers import TRACK, WRITERS, files_in, run
from tests.hard_times import full_disk, read_only

PRINTERS = {
    "predict": "predict rows.json rows.csv",
    "detect": "detect window.json frames --json",
    "track": TRACK,
    "export": WRITERS["export"],
    "segment": WRITERS["segment"],
    "shorten": WRITERS["shorten"],
    "train": WRITERS["train"],
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_line_names_the_output_and_the_cause_and_earlier_files_stay(name, inputs, capsys):
    if "video" in name:
        pytest.importorskip("av")
    assert not run(WRITERS[name])
    before = files_in("out")
    for trouble, cause in ((full_disk(20), errno.EFBIG), (read_only(inputs / "out"), errno.EACCES)):
        with trouble:
            message = run(WRITERS[name])
        assert re.match(r"stumpc: \S*out/", message) and message.isprintable()
        assert os.strerror(cause) in message
        assert files_in("out") == before
    assert not run(WRITERS[name])


@pytest.mark.parametrize("name", PRINTERS)
def test_standard_output_on_a_full_disk(name, inputs, monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    with Path("/dev/full").open("w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert run(PRINTERS[name]) == f"stumpc: standard output: {os.strerror(errno.ENOSPC)}"
