"""Segmenters, from the meaning of a DCT feature to the files that the command writes."""

import json
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest
from PIL import Image
from scipy.fft import dctn

import stumpc
from stumpc.cli.main import main
from stumpc.compiler.pipeline import generate
from stumpc.compiler.toolchain import ISA_FLAGS, usable_isas
from stumpc.formats.masks import patches_at, truth
from stumpc.model import (
    Dct,
    Haar,
    InSet,
    Less,
    Model,
    PixelPatch,
    Prefilter,
    Rect,
    Sum,
    Window,
    reference,
    rules,
    stump,
)
from stumpc.model.samples import PixelPatches
from stumpc.model.validate import validate
from tests.compiler.test_rows import STRICT
from tests.footage import film
from tests.random_models import RULES, random_colour_image, random_segmenter


def scene(rng):
    """A reddish, striped box on noise."""
    image, mask = rng.normal(110, 25, (48, 64, 3)), np.zeros((48, 64), np.uint8)
    top, left = rng.integers(0, 20, 2)
    mask[top : top + 26, left : left + 36] = 255
    image += (mask > 0)[:, :, None] * ((20, 0, 0) + 20 * np.sin(np.arange(64))[:, None])
    return image.clip(0, 255).astype(np.uint8), mask


@pytest.fixture(scope="module")
def scenes():
    rng = np.random.default_rng(0)
    return list(zip(*(scene(rng) for _ in range(8)), strict=True))


@pytest.fixture(scope="module")
def trained(scenes):
    images, masks = scenes
    return stumpc.train_segmenter(images[1:], masks[1:], patch=7, n_estimators=20, n_samples=3000)


def expected(model, image):
    outcome = reference.evaluate(model, patches_at(image, model.input))
    return (values.reshape(image.shape[:2]) for values in outcome)


def test_features_are_dct_coefficients():
    patches = np.random.default_rng(0).integers(0, 256, (20, 9, 21, 3), np.uint8)
    true = dctn(patches.astype(float), axes=(1, 2)) / 4
    for channel, u, v in ((0, 0, 0), (1, 20, 0), (2, 3, 8), (1, 0, 5)):
        values = PixelPatches(patches).value(Dct(channel, u, v))
        assert np.abs(values - true[:, v, u, channel]).max() < 0.1 * true[:, 1:, 1:].std()


@pytest.mark.parametrize("seed", range(7))
def test_compiled_images_and_patches_equal_the_reference(seed, tmp_path):
    rng = np.random.default_rng(seed)
    width, height = ((21, 21), (3, 45), (45, 45), (9, 3))[seed % 4]
    model = random_segmenter(rng, PixelPatch(width, height), rules=(RULES[seed],))
    stumpc.write(model, tmp_path / "m.json")
    assert stumpc.read(tmp_path / "m.json") == model
    detector = stumpc.compile(model, shape=("auto", "auto", "portable", "branches")[seed % 4])
    wide, tall = random_colour_image(rng, 3, 530), random_colour_image(rng, 50, 33)
    for image in (wide, tall[::-1, :, ::-1], tall[:1, :1], tall[:0], tall[:9, :, 0]):
        accepted, scores, _ = expected(model, image)
        assert np.array_equal(detector.segment(image), accepted)
        assert np.allclose(detector.pixel_scores(image), scores, rtol=1e-12, atol=1e-12)
    patches = patches_at(tall, model.input)[::7]
    built, wanted = detector.outcome(patches), reference.evaluate(model, patches)
    assert np.array_equal(built.accepted, wanted.accepted)
    assert np.array_equal(built.path, wanted.path)


def test_training_finds_the_class_in_a_new_image(trained, scenes):
    image, mask = scenes[0][0], scenes[1][0]
    detector = stumpc.compile(trained)
    assert (detector.segment(image) == (mask > 0)).mean() > 0.92
    large = np.tile(image, (5, 5, 1))
    assert np.array_equal(detector.segment(large, threads=3), detector.segment(large, threads=1))
    with pytest.raises(stumpc.Error, match="use segment"):
        detector.detect(image)


def test_shortening_keeps_its_promises(trained, scenes):
    images, patches = scenes[0][1:], patches_at(scenes[0][0], trained.input)
    plain = reference.evaluate(trained, patches)
    exact = reference.evaluate(stumpc.shorten(trained, images, max_nodes=30), patches)
    assert np.array_equal(exact.accepted, plain.accepted)
    assert exact.path.mean() < plain.path.mean()
    bounded = stumpc.shorten(trained, images, max_loss=0.05, max_extra=0.05, max_nodes=30)
    outcome = stumpc.compile(bounded).outcome(patches)
    assert (outcome.accepted != plain.accepted).mean() < 0.07
    assert outcome.path.mean() < plain.path.mean() / 2
    asked, known = (
        {test.feature for test in rules.tests(r)} for r in (bounded.rule.sum, trained.rule)
    )
    assert len(asked) <= 0.6 * len(known)


@pytest.mark.parametrize(("side", "shape"), [(21, "auto"), (45, "portable")])
def test_features_left_out_by_early_exits_change_nothing(side, shape):
    rng = np.random.default_rng(side)
    image = random_colour_image(rng, 20, 300)
    image[:, 100:250] //= 8  # so that whole runs of pixels leave together
    samples = PixelPatches(patches_at(image, PixelPatch(side, side)))
    features = [Dct(0, 0, 0), *(Dct(*map(int, rng.integers(3, size=3))) for _ in range(7))]
    cuts = [Less(each, float(np.median(samples.value(each)))) for each in features]
    first = Sum(tuple(stump(cut, -2.0, 1.0) for cut in cuts[:4]), -2.0, floors=(-2.0, -3, -3, -4))
    original = Sum(tuple(stump(cut, *rng.normal(size=2)) for cut in cuts))
    model = Model(PixelPatch(side, side), Prefilter(original, first, (9.0, 2.0, 9.0, 1.0)))
    assert "take_exits" in generate(model, shape=shape)
    for view in (image, image[:, :, ::-1], image[:, :40], image[:, 110:240]):
        mask = stumpc.compile(model, shape=shape).segment(view)
        assert np.array_equal(mask, next(expected(model, view)))


@pytest.mark.parametrize("compiler", ["gcc", "clang", "tcc"])
def test_the_exported_example(compiler, trained, scenes, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    stumpc.export(trained, tmp_path, name="m")
    Image.fromarray(scenes[0][0]).save(tmp_path / "in.ppm")
    build = [compiler, *STRICT, *ISA_FLAGS[usable_isas()[0]], "m.c", "m_example.c", "-o", "m"]
    for command in (build, ["./m", "in.ppm", "out.pgm"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    accepted, *_ = expected(trained, scenes[0][0])
    assert np.array_equal(Image.open(tmp_path / "out.pgm"), 255 * accepted)


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def test_the_command_trains_and_segments(scenes, tmp_path):
    for folder in ("images/a", "masks"):
        (tmp_path / folder).mkdir(parents=True)
    for index, (image, mask) in enumerate(zip(*scenes, strict=True)):
        Image.fromarray(image).save(tmp_path / f"images/s{index}.png")
        Image.fromarray(mask).save(tmp_path / f"masks/S{index}_mask.PNG")
    model, images, out = tmp_path / "m.json", tmp_path / "images", tmp_path / "out"
    assert not run("segment", model, images, "--train", tmp_path / "masks", "--patch", 5)
    shutil.copy(images / "s2.png", images / "a/s1.png")
    assert not run("segment", model, images, "-o", out)
    assert len(list(out.iterdir())) == 18
    mask, overlay = (np.array(Image.open(out / f"s0_{kind}.png")) for kind in ("mask", "overlay"))
    assert (mask == scenes[1][0]).mean() > 0.9
    assert np.array_equal((overlay != scenes[0][0]).any(2), mask > 0)
    (tmp_path / "masks/S0_mask.PNG").unlink()
    assert "no masks" in run("segment", model, images, "--train", tmp_path / "masks")


def test_every_frame_is_segmented_and_a_bad_file_costs_only_itself(
    trained, scenes, tmp_path, capsys
):
    stumpc.write(trained, model := tmp_path / "m.json")
    (images := tmp_path / "images").mkdir()
    (images / "bad.png").write_text("words")
    first, second = map(Image.fromarray, scenes[0][:2])
    first.save(images / "pages.tif", save_all=True, append_images=[second])
    film(images / "clip.mkv", scenes[0][:2], "ffv1", "bgr0")
    first.putalpha(Image.fromarray(np.repeat(np.uint8([255, 0]), 24)[:, None].repeat(64, 1)))
    first.save(images / "half.png")
    out = tmp_path / "out"
    assert run("segment", model, images, "-o", out) == 1
    assert "bad.png: the file is not an image" in capsys.readouterr().err
    for name, number in product(("pages", "clip"), range(2)):
        mask = np.asarray(Image.open(out / f"{name}#{number}_mask.png")) > 0
        assert np.array_equal(mask, next(expected(trained, scenes[0][number])))
    for kind in ("mask", "overlay"):
        assert not np.asarray(Image.open(out / f"half_{kind}.png"))[24:].any()


@pytest.mark.slow
def test_the_commands_shorten_and_compare_on_images(trained, scenes, tmp_path, capsys):
    model, page = tmp_path / "m.json", tmp_path / "page.html"
    stumpc.write(trained, model)
    for index, image in enumerate(scenes[0][:2]):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    assert not run("shorten", model, tmp_path, "-o", tmp_path / "short.json")
    assert f"went from {len(trained.rule.terms)}.00 to" in capsys.readouterr().out
    options = "--method", "fast-exit", "--shape", "portable", "--json", "--html", page
    assert not run("compare", model, tmp_path, *options)
    found = json.loads(capsys.readouterr().out)
    assert found["accepted"] + found["rejected"] == 48 * 64  # every pixel of the other image
    assert found["accepted"] in [
        reference.evaluate(trained, patches_at(image, trained.input)).accepted.sum()
        for image in scenes[0][:2]
    ]
    row = found["methods"]["fast-exit"]
    assert row["lost"] == row["extra"] == 0 and row["mean_path"] < len(trained.rule.terms)


def test_masks_as_people_save_them(tmp_path):
    classes = np.array([[0, 1, 2], [2, 255, 0]], np.uint8)
    palette = Image.fromarray(classes)
    palette.putpalette(np.random.default_rng(0).bytes(768))
    for image in (
        palette,
        Image.fromarray(classes).convert("RGBA"),
        Image.fromarray(classes.astype("u2")),
    ):
        image.save(tmp_path / "m.png")
        assert truth(tmp_path / "m.png", 2, 255).tolist() == [[0, 0, 1], [1, -1, 0]]
    assert truth(classes == 1).tolist() == [[0, 1, 0], [0, 0, 0]]
    assert truth((classes == 1)[:, :, None] * (255, 0, 0), 0xFF0000).sum() == 1
    with pytest.raises(stumpc.Error, match=r"m\.png: .*several values"):
        truth(tmp_path / "m.png")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"masks": np.zeros((8, 48, 64))}, "no pixel of the class"),
        ({"masks": np.ones((8, 48, 64))}, "no pixel outside"),
        ({"masks": [np.eye(5)] * 8}, "64x48, but its mask is 5x5"),
        ({"masks": []}, "8 images and 0 masks"),
        ({"patch": 8}, "odd number"),
        ({"balance": 1}, "balance"),
        ({"n_samples": 10**9}, "at most"),
    ],
)
def test_bad_training_input_is_named(change, complaint, scenes):
    with pytest.raises(stumpc.Error, match=complaint):
        stumpc.train_segmenter(**{"images": scenes[0], "masks": scenes[1]} | change)


@pytest.mark.parametrize(
    ("test", "colour", "complaint"),
    [
        (Less(Dct(3, 0, 0), 0), True, "out of range"),
        (Less(Dct(0, 0, 5), 0), True, "out of range"),
        (InSet(Dct(0, 0, 0), frozenset()), True, "not a set"),
        (Less(Dct(0, 0, 0), 0), False, "need a colour patch"),
        (Less(Haar((Rect(0, 0, 1, 1, 1),)), 0), True, "needs a window"),
    ],
)
def test_bad_models_are_refused(test, colour, complaint):
    window = PixelPatch(7, 5) if colour else Window(7, 5, None)
    with pytest.raises(stumpc.Error, match=complaint):
        validate(Model(window, Sum((stump(test, 0, 1),))))
