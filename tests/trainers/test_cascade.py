import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stumpc
from stumpc import Error
from stumpc.compiler.pipeline import interpret
from stumpc.data.samples import Sample
from stumpc.model import All, Any, Model, Sum, Window, reference
from stumpc.trainers.cascade.mining import Miner
from stumpc.trainers.cascade.strategies import without_trailing_stages
from stumpc.trainers.settings import Settings
from stumpc.trainers.train import partial_model
from tests.trainers.scenes import marks, textures

STRATEGIES = ["soft", "viola-jones", "psl", "bdc", "bdc-modified"]


def share_accepted(model, patches):
    return reference.evaluate(model, patches).accepted.mean()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_learns_and_ignores_the_thread_count(train, strategy):
    model = train(strategy=strategy, threads=1)
    assert model == train(strategy=strategy, threads=3)
    assert model != train(strategy=strategy, seed=1)
    assert share_accepted(model, marks(500, seed=9, strength=0.3)) > 0.85
    assert share_accepted(model, textures(2000, seed=9)) < 0.15


@pytest.mark.parametrize("options", [{"features": "lbp"}, {"features": "haar-tilted", "depth": 2}])
def test_other_weak_learners(train, options):
    model = train(marks(2000), stages=2, negatives=2000, **options)
    assert share_accepted(model, marks(500, seed=9)) > 0.9
    assert share_accepted(model, textures(2000, seed=9)) < 0.3


def test_layers_meet_their_targets(train):
    layers = []
    train(strategy="viola-jones", min_hit_rate=0.98, max_false_alarm=0.2, on_layer=layers.append)
    assert [layer.number for layer in layers] == [1, 2, 3, 4]
    assert all(layer.hit_rate >= 0.98 and layer.false_alarm <= 0.2 for layer in layers)


@pytest.mark.parametrize("strategy", STRATEGIES[2:])
def test_parallel_layers_keep_every_positive_in_small_stages(train, strategy):
    rings = marks(600, strength=0.12)
    model = train(rings, strategy=strategy, stage_size=4)
    assert share_accepted(model, rings) == 1
    assert all(isinstance(layer, Any) and len(layer.rules) > 1 for layer in model.rule.rules)
    largest = max(len(stage.terms) for layer in model.rule.rules for stage in layer.rules)
    assert largest == (8 if strategy == "bdc-modified" else 4)
    cut = replace(model, rule=without_trailing_stages(model.rule, 1))
    assert cut.rule == All(tuple(Any(layer.rules[:-1]) for layer in model.rule.rules))
    assert cut == train(rings, strategy=strategy, stage_size=4, drop_trailing=1)


def stop_after(count):
    def on_layer(layer):
        if layer.number == count:
            raise KeyboardInterrupt

    return on_layer


@pytest.mark.parametrize("strategy", ["soft", "viola-jones", "bdc"])
def test_a_run_that_was_cut_short_resumes_to_the_same_model(train, tmp_path, strategy):
    output = tmp_path / "rings.json"
    with pytest.raises(KeyboardInterrupt):
        train(strategy=strategy, output=output, on_layer=stop_after(2))
    assert stumpc.read(partial_model(output)).rule == train(strategy=strategy, stages=2).rule
    doing = []
    train(strategy=strategy, output=output, report=lambda text, *_: doing.append(text))
    assert not any(text.startswith("layer 2") for text in doing)
    assert stumpc.read(output) == replace(train(strategy=strategy), name="rings")
    assert list(tmp_path.iterdir()) == [output]


def test_a_checkpoint_of_the_first_release_resumes(train, tmp_path):
    shutil.copy(Path(__file__).parent / "version_2/rings.json.checkpoint", tmp_path)
    with pytest.raises(stumpc.Error, match="had other positive images"):
        train(marks(400, kind="cross"), augment_to=600, lighting=0, output=tmp_path / "rings.json")
    doing = []
    model = train(
        augment_to=600,
        lighting=0,
        output=tmp_path / "rings.json",
        report=lambda text, *_: doing.append(text),
    )
    assert {text[:7] for text in doing if text.startswith("layer")} == {"layer 3", "layer 4"}
    assert share_accepted(model, marks(500, seed=9, strength=0.3)) > 0.8


def test_a_checkpoint_with_another_window_is_refused(train, tmp_path):
    output, checkpoint = tmp_path / "rings.json", tmp_path / "rings.json.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        train(output=output, on_layer=stop_after(1))
    arrays = dict(np.load(checkpoint))
    text = arrays["model"].tobytes().replace(b'"scale_factor":1.1', b'"scale_factor":1.0001')
    with checkpoint.open("wb") as file:
        np.savez(file, **arrays | {"model": np.frombuffer(text, np.uint8)})
    with pytest.raises(Error, match="its model does not fit this run"):
        train(output=output)


def test_images_that_are_not_fully_labelled_give_no_negatives(train):
    pictures = [Sample(ring, np.array([[0.0, 0, 12, 12]])) for ring in marks(400, strength=0.3)]
    assert train(pictures, fully_labelled=False, features="haar").rule == train().rule
    with pytest.raises(Error, match="no negatives"):
        train(pictures, None, fully_labelled=False)


def test_a_layer_takes_no_more_positives_than_it_may(train):
    layers = []
    train(layer_positives=150, on_layer=layers.append)
    assert layers[0].positives == 150 and all(layer.positives <= 150 for layer in layers)


def test_a_resume_must_match(train, tmp_path):
    output = tmp_path / "rings.json"
    with pytest.raises(KeyboardInterrupt):
        train(output=output, on_layer=stop_after(1))
    with pytest.raises(Error, match="had seed 0, not 1"):
        train(output=output, seed=1)
    with pytest.raises(Error, match="had other positive images"):
        train(marks(400, seed=2), output=output)
    with pytest.raises(Error, match="had other background images"):
        train(backgrounds=textures(12, 100, 120), output=output)
    checkpoint = tmp_path / "rings.json.checkpoint"
    checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    with pytest.raises(Error, match="damaged checkpoint"):
        train(output=output)
    assert train(output=output, seed=1, restart=True).rule == train(seed=1).rule


def test_backgrounds_that_run_out_end_the_run_with_the_model_so_far(train):
    model = train(backgrounds=textures(1, 40, 40), stages=50)
    assert "backgrounds ran out" in model.notes["stopped"]
    assert 1 <= model.notes["layers"] < 50


def test_positives_that_run_out_end_the_run_with_the_model_so_far(train):
    lookalikes = textures(12, seed=11)
    model = train(lookalikes, min_hit_rate=0.5, strategy="viola-jones", stages=50)
    assert "too few positives" in model.notes["stopped"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"stagse": 3}, "no training option 'stagse'; did you mean 'stages'"),
        ({"strategy": "vj"}, "strategy must be one of"),
        ({"negatives": 2.5}, "negatives must be a whole number"),
        ({"positives": np.zeros((50, 12, 12), np.uint8)}, "have the contrast"),
        ({"backgrounds": None}, "give backgrounds"),
        ({"backgrounds": textures(3, 8, 8)}, "smaller than the 12x12 window"),
        ({"backgrounds": np.zeros((3, 50, 50), np.uint8)}, "no layer was trained"),
        ({"output": 3}, "expected the path of a file or folder, not int"),
        ({"output": "model.bin"}, "must end in .json"),
        ({"output": "model.xml", "strategy": "bdc"}, "only plain Viola-Jones"),
        ({"output": f"{__file__}/model.json"}, "model.json: "),
    ],
)
def test_mistakes_are_named(train, options, complaint):
    with pytest.raises(Error, match=complaint):
        train(**options)


@pytest.mark.parametrize(
    ("options", "complaints"),
    [
        ({"haste": 2, "slack": 1, "learning_rate": 0.5}, []),
        ({"sparse": False, "slack": 1}, ["slack has no effect without sparse"]),
        ({"strategy": "viola-jones", "haste": 2}, ["haste has no effect on viola-jones layers"]),
        ({"strategy": "psl", "stage_size": 3, "slack": 1}, ["slack has no effect on psl layers"]),
        ({"strategy": "psl", "sparse": True}, ["sparse has no effect on psl layers"]),
        ({"drop_trailing": 1}, ["drop_trailing has no effect on soft layers"]),
        ({"views": 2}, ["views has no effect on soft layers"]),
    ],
)
def test_an_option_that_has_no_effect_is_named(options, complaints, recwarn):
    Settings.of(**options)
    assert [str(warning.message) for warning in recwarn] == complaints


def test_every_unreadable_image_is_named_before_training(train, tmp_path):
    Image.fromarray(textures(1, 50, 50)[0]).save(tmp_path / "good.png")
    for name in ("bad.png", "worse.jpg"):
        (tmp_path / name).write_bytes(b"junk")
    with pytest.raises(Error, match=r"bad\.png: the file is not an image.*worse\.jpg"):
        train(backgrounds=tmp_path, on_layer=pytest.fail)


def test_negatives_keep_away_from_boxes_in_every_orientation():
    image = textures(1, 40, 70)[0].clip(0, 254)
    image[6:18, 44:56] = 255
    picture, window = Sample(image, np.array([[44.0, 6, 12, 12]])), Window(12, 12)
    miner = Miner.start([picture], window, 8, seed=0)
    views = [miner.view(number) for number in range(8)]
    assert len({pixels.tobytes() for pixels, _, _ in views}) == 8
    for pixels, boxes, _ in views:
        x, y, width, height = boxes[0].astype(int)
        assert (pixels[y : y + height, x : x + width] == 255).sum() == 144
    for turn in range(8, 24):
        pixels, boxes, _ = miner.view(turn)
        x, y, width, height = np.rint(boxes[0]).astype(int)
        assert pixels[y + 1 : y + height - 1, x + 1 : x + width - 1].std() < pixels.std() / 4
    miner.refill(interpret(Model(window, Sum(()))), 10**6, np.random.default_rng(0), 1, id)
    assert not miner.queue
    assert 0 < (miner.stock == 255).mean((1, 2)).max() < 0.4


@pytest.mark.parametrize(
    "options", [{}, {"features": "lbp"}, {"features": "haar-tilted", "depth": 2}]
)
def test_opencv_finds_the_same_boxes_with_a_cascade_saved_as_xml(train, tmp_path, options):
    cv2 = pytest.importorskip("cv2")
    model = train(output=tmp_path / "rings.xml", stages=3, **options)
    assert stumpc.read(tmp_path / "rings.xml").rule == model.rule
    image = textures(1, 150, 200, seed=3)[0]
    theirs = cv2.CascadeClassifier(str(tmp_path / "rings.xml")).detectMultiScale(image, 1.1, 0)
    ours = interpret(model).detect(image, min_neighbors=0).boxes
    assert len(ours) > 10
    assert sorted(ours.tolist()) == sorted(theirs.tolist())
