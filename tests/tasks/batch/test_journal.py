import json
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from PIL import Image

from stumpc import Error, detect_many
from stumpc.compiler.pipeline import interpret
from stumpc.model import Model, Sum, Window
from stumpc.tasks.batch import journal

SCRIPT = """
import os, resource, signal, sys, stumpc
from stumpc.tasks.batch import journal
journal.CHECKPOINT_SECONDS = 0
batch = stumpc.detect_many(sys.argv[1], "photos", min_neighbors=0)
"""


@pytest.fixture(autouse=True)
def checkpoint_always(monkeypatch):
    monkeypatch.setattr(journal, "CHECKPOINT_SECONDS", 0)


def interrupt(batch, output, after):
    seen = count(1)

    def stop(result):
        if next(seen) == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch.save(output, on_result=stop)


def resumed(batch, output):
    """The results that were left, after checking the file against that of an unbroken run."""
    left, whole = [], Path(f"whole{Path(output).suffix}")
    assert batch.save(output, on_result=left.append) == batch.save(whole)
    assert Path(output).read_bytes() == whole.read_bytes()
    assert [path.name for path in Path().glob(f"{output}*")] == [output]
    return [(result.image, result.frame) for result in left]


def run(cascade, ending):
    command = [sys.executable, "-c", SCRIPT + ending, str(cascade)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_killed_batch_resumes(cascade, detector, photos, output):
    detect_many(detector, photos[0]).save(output)
    earlier = Path(output).read_text()
    Path(photos[1]).write_text("damaged")
    kill = "lambda r: r.image.endswith('2.png') and os.kill(os.getpid(), signal.SIGKILL)"
    assert run(cascade, f"batch.save({output!r}, on_result={kill})").returncode == -signal.SIGKILL
    assert Path(output).read_text() == earlier
    with Path(f"{output}.partial").open("a") as file:
        file.write('{"image": "torn')
    left = resumed(detect_many(detector, "photos", min_neighbors=0, threads=3), output)
    assert left == [(name, None) for name in photos[3:]]


def test_a_full_disk_keeps_the_earlier_output_and_the_work(cascade, detector, photos):
    batch = detect_many(detector, "photos", min_neighbors=0)
    batch.save("out.jsonl")
    earlier = Path("out.jsonl").read_bytes()
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({len(earlier) // 2},) * 2)"
    failed = run(cascade, f"{limit}; batch.save('out.jsonl')")
    assert failed.stderr.endswith("Error: out.jsonl.partial: File too large\n")
    assert Path("out.jsonl").read_bytes() == earlier
    assert 0 < len(resumed(batch, "out.jsonl")) < len(photos)


@pytest.mark.parametrize("draw", [None, "drawn"])
@pytest.mark.parametrize("after", [4, 9, 10])
def test_a_video_resumes_at_its_frame(detector, photos, clip, draw, after):
    from stumpc.formats.video import read_frames

    batch = detect_many(detector, [photos[0], clip, photos[1]], draw=draw)
    interrupt(batch, "out.jsonl", after)
    left = []
    batch.save("out.jsonl", on_result=left.append)
    records = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [record.get("frame") for record in records] == [None, *range(8), None]
    assert len(left) == 10 - after
    assert not draw or len(list(read_frames("drawn/clip.mp4"))) == 8


def test_another_job_may_not_resume(detector, photos):
    interrupt(detect_many(detector, photos), "out.csv", 3)
    before = Path("out.csv.partial").read_bytes()
    others = {
        "model": detect_many(interpret(Model(Window(99, 99), Sum(()))), photos),
        "scale factor": detect_many(detector, photos, scale_factor=1.2),
        "min size": detect_many(detector, photos, min_size=(30, 30)),
        "copies": detect_many(detector, photos, draw="drawn"),
        "inputs": detect_many(detector, photos[1:]),
    }
    for cause, batch in others.items():
        with pytest.raises(Error, match=f"out.csv: an unfinished run differs in its {cause};"):
            batch.save("out.csv")
    assert Path("out.csv.partial").read_bytes() == before
    assert others["inputs"].save("out.csv", restart=True).results == 5
    assert len(Path("out.csv").read_text().splitlines()) == 6


def test_inputs_that_were_not_reached_may_change(detector, photos):
    interrupt(detect_many(detector, photos[:4]), "out.csv", 2)
    batch = detect_many(detector, [*photos[:2], photos[5]], scale_factor=1.1)
    assert resumed(batch, "out.csv") == [(photos[5], None)]


@pytest.mark.parametrize(
    ("part", "text", "cause"),
    [("checkpoint", "[]", "missing or damaged"), ("partial", "image", "cut short")],
)
def test_damage_is_noticed(detector, photos, part, text, cause):
    interrupt(detect_many(detector, photos), "out.csv", 3)
    Path(f"out.csv.{part}").write_text(text)
    with pytest.raises(Error, match=f"{cause}; use --restart"):
        detect_many(detector, photos).save("out.csv")


def test_outputs_that_would_do_harm_are_refused(detector, photos):
    Path("list.csv").write_text(photos[0])
    batch = detect_many(detector, "list.csv")
    with pytest.raises(Error, match="would overwrite this input"):
        batch.save("photos/../list.csv")
    with pytest.raises(Error, match="must end in"):
        batch.save(photos[0])
    with pytest.raises(Error, match="another run is writing"):
        batch.save("out.csv", on_result=lambda result: batch.save("out.csv", restart=True))


@pytest.mark.parametrize("blur", [None, "blurred"])
def test_a_run_of_a_release_that_took_no_videos_from_folders_goes_on(detector, photos, clip, blur):
    interrupt(detect_many(detector, "photos", blur=blur, min_neighbors=3), "out.csv", 3)
    Path(clip).rename("photos/1.mp4")
    interrupt(detect_many(detector, "photos", blur=blur), "out.csv", 1)
    left = []
    assert detect_many(detector, "photos", blur=blur).save("out.csv", on_result=left.append)
    assert [result.image for result in left] == [*photos[4:], *["photos/1.mp4"] * 8]


def test_an_animation_resumes_at_its_frame(detector, photos):
    first, *rest = map(Image.open, photos)
    first.save("a.webp", save_all=True, append_images=rest)
    interrupt(batch := detect_many(detector, "a.webp", draw="drawn"), "out.csv", 4)
    assert resumed(batch, "out.csv") == [("a.webp", 4), ("a.webp", 5)]


def test_other_boxes_or_another_cover_may_not_resume(detector, photos):
    detect_many(detector, photos).save("boxes.csv")
    interrupt(detect_many(detector, photos, blur="out", cover="solid"), "out.csv", 3)
    with pytest.raises(Error, match="differs in its boxes, cover;"):
        detect_many(detector, photos, blur="out", boxes="boxes.csv").save("out.csv")
