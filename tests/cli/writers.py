"""Every command that writes files, for the `inputs` fixture."""

from pathlib import Path

import pytest

from stumpc.cli.main import main

TRAIN = "train --positives marks.npy --backgrounds frames --window 12x12 --stages 1"
TRACK = "track frames --box 30,40,40,40 --method adaboost"
WRITERS = {
    "train": f"{TRAIN} --negatives 50 --augment-to 0 --max-learners 2 -o out/model.json",
    "export": "export rows.json -o out",
    "shorten": "shorten rows.json --method fast-exit -o out/short.json --dot out/short.dot",
    "detect --output": "detect window.json frames -o out/found.jsonl",
    "detect --draw": "detect window.json frames --draw out",
    "track": f"{TRACK} -o out/track.csv",
    "track --video": f"{TRACK} --video out/track.avi",
    "segment": "segment colour.json frames -o out",
    "segment --train": "segment out/model.json frames --train masks --learners 1 --patch 3",
}


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


def files_in(folder):
    """An unfinished batch keeps files of its own, to resume from."""
    paths = (path for path in Path(folder).rglob("*") if "cache" not in path.parts)
    finished = (p for p in paths if p.is_file() and p.suffix not in (".partial", ".checkpoint"))
    return {path: path.read_bytes() for path in finished}
