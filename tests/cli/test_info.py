import numpy as np
import pytest

import stumpc
from stumpc.model import Columns, Model, Sum
from tests.random_models import RULES, random_model


@pytest.fixture
def info(command):
    return lambda path: [" ".join(line.split()) for line in command("info", path).out.splitlines()]


def test_a_cascade_is_shown_with_its_stages(stock, info):
    lines = info(stock / "haarcascade_frontalface_alt2.xml")
    facts = {"Input 20x20 window", "Rule cascade of 20", "Trees 1,047", "Nodes 2,094", "1 sum 3 6"}
    assert facts <= set(lines)


@pytest.mark.parametrize(
    ("kind", "shown"),
    list(
        zip(
            RULES,
            ("sum", "soft", "cascade", "any", "noisy-OR", ("fast", "super"), "prefilter"),
            strict=True,
        )
    ),
)
def test_every_rule_is_named(tmp_path, info, kind, shown):
    stumpc.write(random_model(np.random.default_rng(0), rules=(kind,)), tmp_path / "m.json")
    rule = next(line for line in info(tmp_path / "m.json") if line.startswith("Rule "))
    assert rule.removeprefix("Rule ").startswith(shown)


def test_text_from_the_file_stays_text(tmp_path, info):
    model = Model(Columns(2, ("a", "[red]b")), Sum(()), notes={"by": "x\x1b[2Jy"})
    stumpc.write(model, tmp_path / "m.json")
    assert {"Columns a, [red]b", "by x [2Jy"} <= set(info(tmp_path / "m.json"))


def test_a_missing_file_gets_one_line(command):
    assert command("info", "gone.xml") == ("stumpc: gone.xml: No such file or directory", "", "")
