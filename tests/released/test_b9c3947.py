"""Files that commit b9c3947 wrote, and the answers that it gave for them. Never write them anew."""

import gzip
import hashlib
import json
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.compiler.pipeline import interpret
from stumpc.formats.native import dumps, loads
from stumpc.model import reference

HERE = Path(__file__).parent / "b9c3947"
MODELS = sorted(path.stem for path in (HERE / "models").iterdir())
LIBRARIES = sorted(path.name.removesuffix(".so.gz") for path in (HERE / "libraries").iterdir())
with np.load(HERE / "answers.npz") as stored:
    ANSWERS = dict(stored)


def check_answers(detector, name):
    def same(found, what):
        np.testing.assert_allclose(found, ANSWERS[f"{name} {what}"], rtol=1e-12, atol=1e-12)

    samples = ANSWERS[f"{name} samples"]
    assert detector.predict(samples).tolist() == ANSWERS[f"{name} labels"].tolist()
    same(detector.decision_function(samples), "scores")
    same(detector.predict_proba(samples), "chances")
    same(detector.path_lengths(samples), "paths")
    if name.startswith("window"):
        found = detector.detect(ANSWERS["image"])
        assert len(found)
        same(found.boxes, "boxes")
        same(found.scores, "box scores")
    if name == "segmenter":
        same(detector.segment(ANSWERS["colour"]), "mask")


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_answers(name):
    path = HERE / "models" / f"{name}.json"
    model = stumpc.read(path)
    assert loads(dumps(model)) == model
    outcome = reference.evaluate(model, ANSWERS[f"{name} samples"])
    assert outcome.path.tolist() == ANSWERS[f"{name} paths"].tolist()
    detector = stumpc.compile(path, shape="small")
    check_answers(detector, name)
    if name.startswith("window"):  # as the resume files of batches hold it
        assert detector.fingerprint(model_version=1) == ANSWERS[f"{name} fingerprint"]


@pytest.mark.parametrize("name", ["window-soft", "window-screen", "window-lbp"])
def test_the_vector_scan_gives_them_too(name):
    check_answers(interpret(stumpc.read(HERE / "models" / f"{name}.json")), name)


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="built for x86-64 Linux"
)
@pytest.mark.parametrize("name", LIBRARIES)
def test_a_saved_library_gives_its_answers(name, tmp_path):
    content = gzip.decompress((HERE / "libraries" / f"{name}.so.gz").read_bytes())
    (tmp_path / "saved.so").write_bytes(content)
    check_answers(stumpc.load(tmp_path / "saved.so"), name)


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_unfinished_batch_resumes(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "batch", tmp_path / "batch"))
    Path("photos").mkdir()
    photos = [Path("photos", f"{number}.png") for number in range(4)]
    for number, photo in enumerate(photos):
        Image.fromarray(np.roll(ANSWERS["image"], 7 * number, 1)[:30, :40]).save(photo)
    # The checkpoint holds a digest of where the finished photos were, which was another folder.
    checkpoint = Path(f"found.{kind}.checkpoint")
    places = "".join(f"{photo}\0{photo.absolute()}\0" for photo in photos[:2])
    moved = {"inputs": hashlib.sha256(places.encode()).hexdigest()}
    checkpoint.write_text(json.dumps(json.loads(checkpoint.read_text()) | moved))

    with pytest.raises(stumpc.Error, match="differs in its model"):
        stumpc.detect_many(HERE / "models" / "window-all.json", "photos").save(f"found.{kind}")
    left, batch = [], stumpc.detect_many(HERE / "models" / "window-screen.json", "photos")
    batch.save(f"found.{kind}", on_result=left.append)
    assert len(left) == 2
    assert Path(f"found.{kind}").read_bytes() == Path(f"whole.{kind}").read_bytes()
