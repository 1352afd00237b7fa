import json
import re
from dataclasses import fields

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.cli.main import main
from stumpc.trainers.cascade.training import Trainer
from stumpc.trainers.detector.training import DetectorTraining
from stumpc.trainers.settings import Settings
from tests.trainers.scenes import marks, textures

HAAR = "--features haar --window 12x12 --stages 2"
QUICK = "--negatives 400 --augment-to 600 --effort 0.1"


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


@pytest.fixture
def scenes(tmp_path, monkeypatch):
    """Two folders of textures with three rings each, and a boxes CSV for each."""
    monkeypatch.chdir(tmp_path)
    for seed, (name, count) in enumerate((("train", 30), ("test", 4))):
        (tmp_path / name).mkdir()
        rows, rings = ["image;x;y;width;height"], iter(marks(3 * count, seed=seed))
        for index, image in enumerate(textures(count, 48, 96, seed=seed + 2)):
            for x in (8, 40, 72):
                image[20:32, x : x + 12] = next(rings)
                rows.append(f"{name}/{index}.png;{x};20;12;12")
            Image.fromarray(image).save(f"{name}/{index}.png")
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))


@pytest.mark.slow
def test_train_evaluate_and_extend(scenes, tmp_path, capsys):
    assert not run(f"train --positives train.csv {HAAR} {QUICK} -o rings.json")
    printed = capsys.readouterr()
    assert printed.out.startswith("rings.json: ") and "stopped because" in printed.out
    assert "layer  1:" in printed.err

    scoring = "evaluate rings.json --images test --boxes test.csv --min-neighbors 0"
    assert not run(f"{scoring} --json --plot curves.svg")
    result = json.loads(capsys.readouterr().out)["rings.json"]
    assert (result["objects"], result["true_positives"][-1]) == (12, 12)
    assert (tmp_path / "curves.svg").exists()
    assert not run(scoring)
    assert "100.0%" in capsys.readouterr().out
    stumpc.compile("rings.json").save("rings.so")
    assert not run(scoring.replace("rings.json", "rings.so") + " --json")
    assert json.loads(capsys.readouterr().out)["rings.so"] == result

    np.save("crosses.npy", marks(100, kind="cross"))
    np.save("others.npy", textures(6, 60, 60))
    more = f"--positives crosses.npy --backgrounds others.npy {QUICK}"
    assert not run(f"train --extend rings.json {more} -o both.json")
    assert "false windows" in capsys.readouterr().out
    notes = stumpc.read("both.json").notes
    assert notes["misses after"] < notes["misses before"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--positives nowhere", "nowhere: No such file"),
        ("--positives train.csv --window 24by", "--window must be WIDTHxHEIGHT"),
        ("--positives train.csv --window 2x2", "each side must be"),
        ("--positives train.csv --stages 0", "stages must be"),
    ],
)
def test_a_mistake_gets_one_line(scenes, options, complaint):
    assert complaint in run(f"train {options} -o model.json")


def test_a_misspelt_option_is_an_error(scenes):
    assert run("train --positives train.csv --stagse 3 -o model.json") == 2


def test_help_has_a_dozen_options_and_a_second_page(command):
    first, second = (
        set(re.findall(r"^│[ *]+(--[\w-]+)", command("train", page).out, re.MULTILINE))
        for page in ("--help", "--help-all")
    )
    assert {"--min-size", "--turn", "--help-all"} <= first and len(first) <= 14
    assert {f"--{field.name.replace('_', '-')}" for field in fields(Settings)} | first <= second


class Started(Exception):
    pass


@pytest.fixture
def job_of(scenes, monkeypatch):
    """The job that a command line starts."""

    def stop(job, *data):
        raise Started(job)

    monkeypatch.setattr(DetectorTraining, "start", stop)
    monkeypatch.setattr(Trainer, "start", stop)
    np.save("small.npy", marks(20))

    def started(options):
        with pytest.raises(Started) as start:
            main(f"train {options}".split())
        return start.value.args[0]

    return started


def test_mirroring_and_turning_are_left_open_unless_given(job_of):
    job = job_of("--data train.csv -o m.json")
    assert (job.settings.mirror, job.settings.turn, job.min_size) == (None, None, None)
    job = job_of("--data train.csv -o m.json --no-mirror --turn --min-size 8x18")
    assert (job.settings.mirror, job.settings.turn, job.min_size) == (False, True, 12)
    assert job_of("--data train.csv -o m.json --features haar").settings.mirror


def test_an_option_does_not_change_the_features(job_of, caplog):
    with pytest.warns(UserWarning, match="haste has no effect with channels features"):
        job = job_of("--data train.csv -o m.json --haste 2 --strategy viola-jones")
    assert job.settings.features == "channels" and "training on" not in caplog.text


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--data train.csv -o m.xml", "an .xml file"),
        ("--data small.npy -o m.json", "the crops are smaller"),
        ("--data small.npy -o m.json --window 12", "the crops come with a window"),
    ],
)
def test_a_run_says_when_it_takes_haar_features(job_of, caplog, options, reason):
    with pytest.warns(UserWarning, match="min_size has no effect with haar features"):
        assert job_of(f"{options} --min-size 20").settings.features == "haar"
    assert f"training on haar features, since {reason}" in caplog.text


@pytest.mark.slow
def test_no_figure_is_called_held_out_when_no_image_is(scenes, command):
    options = f"--data train.csv {QUICK} --max-learners 32 --stages 1 --held-out 0 -o m.json"
    done = command("train", *options.split())
    assert "mAP50" in done.err and "training images" in done.out
    assert "held-out" not in done.out + done.err


@pytest.mark.slow
def test_each_layer_shows_its_map_and_info_shows_both_stages(scenes, command):
    done = command(
        "train", *f"--data train.csv {QUICK} --max-learners 32 --stages 2 -o m.json".split()
    )
    assert not done.status and "reached: " in done.out
    assert len(re.findall(r"layer +\d: mAP50 [01]\.\d\d", done.err)) == 2
    shown = " ".join(command("info", "m.json").out.split())
    assert all(words in shown for words in ("First stage", "step 2", "confidence 0.", "stretched"))
