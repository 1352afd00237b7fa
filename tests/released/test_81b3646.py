"""Files that commit 81b3646 wrote, and the answers that it gave for them. Never write them anew.

The detectors were trained on the drawn rings and flags in `scenes`, and tried on those in `unseen`.
"""

import gzip
import hashlib
import json
import platform
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.data.sources import read_positives

HERE = Path(__file__).parent / "81b3646"
DETECTORS = ["grey", "colour", "poses", "haar"]
BOOSTERS = ["shortened", "staged", "many-classes", "many-classes-staged"]
PHOTOS = sorted((HERE / "unseen").glob("*.png"))
UNFINISHED = json.loads((HERE / "unfinished" / "options.json").read_text())
with np.load(HERE / "answers.npz") as stored:
    ANSWERS = dict(stored)


def model_file(name):
    return HERE / "models" / f"{name}.json.gz"


def unpacked(path, folder):
    copy = folder / path.stem
    copy.write_bytes(gzip.decompress(path.read_bytes()))
    return copy


def check_detections(found, key):
    for field in ("boxes", "neighbors", "views", "labels"):
        assert getattr(found, field).tolist() == ANSWERS[f"{key} {field}"].tolist(), field
    for field in ("scores", "totals", "angles", "landmarks", "chances"):
        np.testing.assert_allclose(getattr(found, field), ANSWERS[f"{key} {field}"], 1e-12)


def check_answers(detector, name):
    if name in BOOSTERS:
        rows = ANSWERS["rows"]
        assert detector.predict(rows).tolist() == ANSWERS[f"{name} labels"].tolist()
        np.testing.assert_allclose(detector.decision_function(rows), ANSWERS[f"{name} scores"])
        np.testing.assert_allclose(detector.predict_proba(rows), ANSWERS[f"{name} chances"])
        return
    for number, photo in enumerate(PHOTOS[:2]):
        check_detections(detector.detect(photo), f"{name} {number}")
    if name in ("grey", "poses"):
        turned = Image.open(PHOTOS[0]).convert("RGB").rotate(90, expand=True)
        check_detections(detector.detect(turned, max_angle=180), f"{name} turned")


@pytest.mark.parametrize("shape", ["auto", "small"])
@pytest.mark.parametrize("name", DETECTORS + BOOSTERS)
def test_a_model_gives_its_answers(name, shape):
    check_answers(stumpc.compile(model_file(name), shape=shape), name)


@pytest.mark.parametrize("name", DETECTORS + BOOSTERS)
def test_a_model_is_the_same_when_written_again(name, tmp_path):
    model = stumpc.read(model_file(name))
    stumpc.write(model, tmp_path / "again.json")
    assert stumpc.read(tmp_path / "again.json") == model


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="built for x86-64 Linux"
)
@pytest.mark.parametrize("name", ["colour", "poses", "many-classes"])
def test_a_saved_library_gives_its_answers(name, tmp_path):
    check_answers(stumpc.load(unpacked(HERE / "libraries" / f"{name}.so.gz", tmp_path)), name)


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("colour", "csv", {}),
        ("poses", "jsonl", {"max_angle": 90}),
        ("haar", "csv", {"draw": "drawn"}),
    ],
)
def test_an_unfinished_batch_resumes(name, kind, options, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "batch", tmp_path / "batch"))
    Path("photos").mkdir()
    photos = [Path(shutil.copy(photo, "photos")) for photo in PHOTOS]
    # The checkpoint knows where the finished photos and their copies were: in another folder.
    checkpoint = Path(f"{name}.{kind}.checkpoint")
    saved = json.loads(checkpoint.read_text().replace("/tmp/work", str(Path.cwd())))
    places = "".join(f"{photo}\0{photo.absolute()}\0" for photo in photos[:2])
    saved["inputs"] = hashlib.sha256(places.encode()).hexdigest()
    checkpoint.write_text(json.dumps(saved))

    with pytest.raises(stumpc.Error, match="differs in its"):
        stumpc.detect_many(model_file("grey"), "photos", **options).save(f"{name}.{kind}")
    left, batch = [], stumpc.detect_many(model_file(name), "photos", **options)
    batch.save(f"{name}.{kind}", on_result=left.append)
    assert len(left) == 2
    assert Path(f"{name}.{kind}").read_bytes() == Path(f"{name}.whole.{kind}").read_bytes()


@pytest.mark.parametrize("name", UNFINISHED)
def test_the_partial_model_of_an_unfinished_run_gives_its_answers(name):
    model = stumpc.read(HERE / "unfinished" / f"{name}.partial.json.gz")
    check_answers(interpret(model), f"{name}.partial")


@pytest.mark.slow
@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_resumes_with_the_same_command(name, tmp_path):
    options, output = UNFINISHED[name], tmp_path / f"{name}.json"
    files = [unpacked(path, tmp_path) for path in (HERE / "unfinished").glob(f"{name}.*")]
    assert len(files) == 2
    scenes, unseen = HERE / "scenes" / "boxes.json", HERE / "unseen" / "boxes.json"

    with pytest.raises(stumpc.Error, match=r"cannot resume.*seed"):
        stumpc.train_cascade(scenes, output=output, seed=1, **options)
    samples = read_positives(scenes, label=options.get("label"), several=True)
    moved = [replace(sample, source=Image.open(sample.source).rotate(180)) for sample in samples]
    with pytest.raises(stumpc.Error, match=r"cannot resume.*other.*images"):
        stumpc.train_cascade(moved, output=output, **options)
    model = stumpc.train_cascade(scenes, output=output, **options)
    assert stumpc.read(output) == model
    assert not any(file.exists() for file in files)
    figures = stumpc.evaluate(interpret(model), unseen, label=options.get("label"))
    assert figures.average_precision > 0.9
