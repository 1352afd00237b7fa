import json

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc.cli.main import main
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
