import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stumpc
from stumpc.cli.main import main
from stumpc.model import Columns, Model, Sum
from tests.random_models import RULES, random_model


def info(path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["info", str(path)])
    assert not stop.value.code
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_a_cascade_is_shown_with_its_stages(stock, capsys):
    lines = info(stock / "haarcascade_frontalface_alt2.xml", capsys)
    facts = {"Input 20x20 window", "Rule cascade of 20", "Trees 1,047", "Nodes 2,094", "1 sum 3 6"}
    assert facts <= set(lines)


@pytest.mark.parametrize(
    ("kind", "shown"),
    list(
        zip(
            RULES,
            ("sum", "soft", "cascade", "any", "noisy-OR", ("fast", "super"), "screen"),
            strict=True,
        )
    ),
)
def test_every_rule_is_named(tmp_path, capsys, kind, shown):
    stumpc.write(random_model(np.random.default_rng(0), rules=(kind,)), tmp_path / "m.json")
    rule = next(line for line in info(tmp_path / "m.json", capsys) if line.startswith("Rule "))
    assert rule.removeprefix("Rule ").startswith(shown)


def test_text_from_the_file_stays_text(tmp_path, capsys):
    model = Model(Columns(2, ("a", "[red]b")), Sum(()), notes={"by": "x\x1b[2Jy"})
    stumpc.write(model, tmp_path / "m.json")
    assert {"Columns a, [red]b", "by x [2Jy"} <= set(info(tmp_path / "m.json", capsys))


def test_a_missing_file_gets_one_line(tmp_path):
    with pytest.raises(SystemExit, match=r"^stumpc: .*absent\.xml: No such file or directory$"):
        main(["info", str(tmp_path / "absent.xml")])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", [["info", "m.json"], ["predict", "m.json", "rows.csv"]])
def test_a_full_disk_gets_one_line(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    stumpc.write(Model(Columns(1), Sum(())), "m.json")
    Path("rows.csv").write_text("1\n")
    with Path("/dev/full").open("w") as full:
        run = [sys.executable, "-m", "stumpc", *command]
        done = subprocess.run(run, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.stderr == "stumpc: standard output: No space left on device\n"
