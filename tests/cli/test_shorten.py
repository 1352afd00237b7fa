"""`stumpc shorten` and `stumpc compare`, and the sample files that they share."""

import json

import numpy as np
import pytest

import stumpc
from stumpc.formats.samples import read_samples
from stumpc.model import Window, reference
from tests.optimiser.problems import graded_rows, voters

MODEL = voters(np.linspace(0.5, 1, 9))
ROWS = graded_rows(np.random.default_rng(0), 600, 9).round(3)
LABELS = 1 * (ROWS.mean(1) > 0.5)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stumpc.write(MODEL, "model.json")
    np.save("rows.npy", ROWS)
    np.savez("rows.npz", X=ROWS, y=LABELS, groups=np.arange(600) % 20)
    lines = (
        ";".join(map(str, [y, *row])).replace(".", ",") for row, y in zip(ROWS, LABELS, strict=True)
    )
    (tmp_path / "rows.csv").write_text("\r\n".join(["\ufeffLabel;a;b;c;d;e;f;g;h;i", *lines]))


@pytest.fixture
def run(command):
    """Gives the complaint, or else what was printed."""
    return lambda typed: (done := command(*typed.split())).status or done.out


@pytest.mark.parametrize("samples", ["rows.csv", "rows.npy", "rows.npz"])
def test_shorten_writes_what_python_gives(run, tmp_path, samples):
    output = run(f"shorten model.json {samples} -o short.json --dot tree.dot")
    short = stumpc.shorten(MODEL, ROWS)
    assert stumpc.read("short.json") == short
    assert f"from 9.00 to {reference.evaluate(short, ROWS).path.mean():.2f} tests" in output
    assert (tmp_path / "tree.dot").read_text().startswith("digraph")


def test_shorten_states_its_bound(run):
    output = run("shorten model.json rows.csv -o short.json --max-loss 0.1 --max-extra 0.1")
    bound = stumpc.read("short.json").notes["certified_loss"]
    assert f"the bounded model loses at most {bound:.2%}" in output
    assert "not trained on the samples" in output
    assert "not trained" in stumpc.read("short.json").notes["holds_for"]


def test_a_region_tree_makes_one_promise(run, caplog):
    said = run("shorten model.json rows.csv -o short.json --method region") + caplog.text
    assert "decisions may change" in said and "no decision" not in said.lower()


@pytest.mark.parametrize(("heading", "option"), [("shop", "--groups shop"), ("Group", "")])
def test_a_table_names_its_groups(run, tmp_path, heading, option):
    lines = (",".join(map(str, [f"s{index % 20}", *row])) for index, row in enumerate(ROWS))
    (tmp_path / "shops.csv").write_text("\n".join([f"{heading},a,b,c,d,e,f,g,h,i", *lines]))
    typed = f"model.json shops.csv --max-changed 0.05 {option}"
    assert "have 20; add 59 more" in run(f"shorten {typed} -o short.json")
    assert "have 10; add 69 more" in run(f"compare {typed} --method bounded-loss")


def test_groups_outlast_a_file_without_any(tmp_path):
    np.savez("both.npz", X=ROWS[:3], negatives=ROWS[3:5], groups=[7, 7, 7])
    loaded = read_samples([tmp_path / "both.npz", tmp_path / "rows.npy"], MODEL.input)
    assert len(set(loaded.groups)) == 1 + 2 + 600


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("shorten model.json rows.npz -o short.json --max-loss 0.1", "have 19; add 30 more"),
        ("shorten model.json rows.csv -o short.xml", "short.xml: only a .json"),
        ("shorten model.json rows.csv -o short.json --dot short.PNG", "writes Graphviz text"),
        ("shorten model.json -o short.json", "samples are needed"),
        ("shorten model.json gone.npz -o short.json", "gone.npz: No such file"),
        ("compare model.json rows.csv --label truth", "rows.csv: column is missing: 'truth'"),
    ],
)
def test_a_mistake_gets_one_line(run, tmp_path, typed, complaint):
    assert complaint in run(typed)
    assert not list(tmp_path.glob("short.*"))


def test_compare_finds_the_labels_in_a_table(run):
    command = "compare model.json rows.npy --test rows.csv --method exact --shape branches"
    facts = json.loads(run(f"{command} --json"))["methods"]["exact"]
    assert facts["false_negatives"] == (reference.evaluate(MODEL, ROWS).accepted < LABELS).sum()
    _, row, *_, made_by = run(command).splitlines()
    assert row.split()[:3] == ["exact", "branches", f"{facts['mean_path']:.2f}"]
    assert run(made_by.split("&&")[0].replace("stumpc", "")).startswith(("Wrote", "out"))


def test_compare_shows_progress_when_piped(command):
    done = command(
        "compare", "model.json", "rows.npy", "--method", "boosting", "--shape", "branches"
    )
    assert "Building" in done.err and "Building" not in done.out


def test_negatives_beside_patches_give_labels(tmp_path):
    np.savez(
        "both.npz", images=np.ones((2, 4, 5), np.uint8), negatives=np.zeros((1, 4, 5), np.uint8)
    )
    loaded = read_samples([tmp_path / "both.npz"], Window(5, 4))
    assert loaded.values[:, 0, 0].tolist() == loaded.labels.tolist() == [1, 1, 0]
