import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc import Error, detect_many


def boxes(batch):
    return [result.found.boxes.tolist() for result in batch]


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_results_are_the_detectors_own_in_order(detector, photos, threads):
    results = list(detect_many(detector, "photos", threads=threads))
    assert [result.image for result in results] == photos
    assert boxes(results) == [detector.detect(name).boxes.tolist() for name in photos]
    assert len({found[0][0] for found in boxes(results)}) == len(photos)


def test_settings_reach_the_scan_and_wrong_ones_stop_the_batch(detector, photos):
    options = {"scale_factor": 1.2, "min_neighbors": 0, "min_size": (42, 42), "max_size": (55, 55)}
    expected = [detector.detect(photos[0], **options).boxes.tolist()]
    assert boxes(detect_many(detector, photos[0], **options)) == expected != [[]]
    with pytest.raises(Error, match="scale factor"):
        detect_many(detector, photos, scale_factor=1)
    with pytest.raises(Error, match="takes paths, not ndarray"):
        detect_many(detector, [np.zeros((9, 9), np.uint8)])


def test_unusual_files_give_opencvs_boxes(cascade, scene, tmp_path):
    cv2, image = pytest.importorskip("cv2"), Image.fromarray(scene(5))
    image.save(tmp_path / "A.JPG")
    image.save(tmp_path / "b größe 顔.png")
    image.quantize().save(tmp_path / "c palette.png")
    image.convert("CMYK").save(tmp_path / "d cmyk.tif")
    Image.fromarray(np.asarray(image.convert("L")) * np.uint16(257)).save(tmp_path / "e 16.png")
    results, peer = list(detect_many(cascade, tmp_path)), cv2.CascadeClassifier(str(cascade))
    assert len(results) == 5
    for result in results:
        colour = cv2.imdecode(np.fromfile(result.image, np.uint8), cv2.IMREAD_COLOR)
        assert result.found.boxes.tolist() == peer.detectMultiScale(colour).tolist()


def test_unreadable_inputs_are_named_and_the_rest_finish(detector, photos):
    Path(photos[1]).write_bytes(Path(photos[1]).read_bytes()[:999])
    Path(photos[2]).write_text("<html>")
    results = list(detect_many(detector, ["gone.png", "gone.mp4", "photos"]))
    assert [r.image for r in results if r.found] == [photos[0], *photos[3:]]
    causes = {r.image: r.error for r in results if r.error}
    assert causes["gone.png"] == causes["gone.mp4"] == "No such file or directory"
    assert causes[photos[1]].startswith("the image is damaged")
    assert causes[photos[2]].startswith("the file is not an image")


def test_a_video_gives_a_result_and_an_annotated_frame_for_each_frame(detector, photos, clip):
    from stumpc.formats.video import read_frames

    results = list(detect_many(detector, [clip, photos[0]], draw="out"))
    assert [result.frame for result in results] == [*range(8), None]
    expected = [detector.detect(frame.pixels).boxes.tolist() for frame in read_frames(clip)]
    assert boxes(results[:8]) == expected
    for frame, ((x, y, width, _), *_) in zip(read_frames("out/clip.mp4"), expected, strict=True):
        red, green, _ = frame.pixels[y, x : x + width].mean(axis=0)
        assert green > red + 80


def test_any_name_survives_json_and_stays_text_in_csv(detector, photos):
    names = ["=SUM(1).png", 'a,"b"\r\n.png', "é.png"]
    for old, new in zip(photos, names, strict=False):
        Path(old).rename(new)
    Image.new("L", (40, 40)).save("blank.png")
    batch = detect_many(detector, [*names, "blank.png", os.fsdecode(b"\xff.png")])
    done = batch.save("out.jsonl")
    assert (done.results, done.boxes, done.failures) == (5, 3, 1)
    records = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [record["image"] for record in records] == batch.names
    assert records[0]["scores"] == detector.detect(names[0]).scores.tolist()
    batch.save("out.CSV")
    with Path("out.CSV").open(newline="", encoding="utf-8", errors="surrogateescape") as file:
        rows = list(csv.DictReader(file))
    assert [row["image"] for row in rows] == ["'=SUM(1).png", *batch.names[1:]]
    assert [[int(rows[2][side]) for side in ("x", "y", "width", "height")]] == records[2]["boxes"]
    assert (rows[3]["x"], rows[3]["error"]) == ("", "")
    assert rows[4]["error"] == records[4]["error"] == "No such file or directory"


def test_progress_reaches_every_input(detector, photos):
    told = []
    list(detect_many(detector, photos, report=lambda *facts: told.append(facts)))
    assert told == [(f"{n + 1} of 6", n, 6) for n in range(6)]


def test_a_model_of_rows_is_refused(photos):
    from stumpc.model import Columns, Sum

    with pytest.raises(Error, match="cannot scan an image"):
        detect_many(stumpc.Model(Columns(2), Sum(())), photos)


def test_what_is_no_path_is_named(detector, photos):
    with pytest.raises(Error, match="not bytes"):
        detect_many(detector, b"photos")
    with pytest.raises(Error, match="not bool"):
        detect_many(detector, photos, draw=True)
    with pytest.raises(Error, match="not NoneType"):
        detect_many(detector, photos).save(None)
