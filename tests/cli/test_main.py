import sys
from pathlib import Path

import pytest

import stumpc
from stumpc.cli.main import COMMANDS
from stumpc.model import Columns, Less, Model, Sum, stump
from stumpc.model.features import Column


def test_the_version(command):
    assert command("--version") == (0, f"stumpc {stumpc.__version__}\n", "")


@pytest.mark.parametrize("arguments", [[], ["--help"], ["-h"]])
def test_help_lists_every_command(command, arguments):
    status, printed, _ = command(*arguments)
    assert status == 0 and set(COMMANDS) <= set(printed.split()) and "<bool>" not in printed


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(command, name):
    status, printed, _ = command(name, "-h")
    assert status == 0 and f"Usage: stumpc {name} " in printed
    assert "<bool>" not in printed and "<list" not in printed


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("detcet", ["Did you mean 'detect'?", "`stumpc --help`"]),
        ("--verison", ["--version", "`stumpc --help`"]),
        ("detect m.xml . --min-neighbours 2", ["--min-neighbors", "`stumpc detect --help`"]),
        ("detect m.xml . --threads two", ["Invalid value", "--threads"]),
        ("shorten m.json -o s.json --method exat", ["'exact'"]),
        ("export m.xml", ["--output"]),
        ("info", ["Missing argument"]),
    ],
)
def test_a_slip_gets_one_line_with_advice(command, typed, advice):
    status, printed, complaint = command(*typed.split())
    (line,) = complaint.splitlines()
    assert (status, printed) == (2, "")
    assert line.startswith("stumpc: ") and all(words in line for words in advice)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "typed",
    [
        "info m.json",
        "predict m.json rows.csv",
        "export m.json -o out",
        "shorten m.json -o s.json --method fast-exit",
        "compare m.json rows.csv --method boosting --shape portable",
        "compare m.json rows.csv --method boosting --shape portable --json",
    ],
)
def test_a_full_standard_output_gets_one_line(command, monkeypatch, typed):
    stumpc.write(Model(Columns(1), Sum((stump(Less(Column(0), 5), -1, 1),))), "m.json")
    Path("rows.csv").write_text("1\n9\n" * 20)
    monkeypatch.setattr(sys, "stdout", Path("/dev/full").open("w"))  # noqa: SIM115
    assert command(*typed.split()).status == "stumpc: standard output: No space left on device"
