import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from stumpc.data.groups import find_groups, hold_out


def scene(seed, size=(320, 240)):
    coarse = np.random.default_rng(seed).integers(0, 255, (size[1] // 20, size[0] // 20, 3), "u1")
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def saved_again(image):
    image.save(file := io.BytesIO(), "JPEG", quality=40)
    return Image.open(file)


def numbers(images, paths=()):
    return find_groups(map(np.asarray, images), paths).numbers.tolist()


@pytest.mark.parametrize(
    "copy",
    [
        saved_again,
        lambda image: image.resize((100, 100)),
        lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        lambda image: image.transpose(Image.Transpose.ROTATE_90),
        lambda image: ImageEnhance.Brightness(image.convert("L")).enhance(0.5),
        lambda image: image.crop((6, 4, 314, 236)),
    ],
)
def test_a_copy_under_another_name_joins_its_photo(copy):
    photos = [scene(seed) for seed in range(8)]
    found = numbers([*photos, *map(copy, photos)])
    assert found[:8] == found[8:]
    assert len(set(found)) == 8


@pytest.mark.parametrize(
    "name",
    [
        "train/p{photo}_jpg.rf.{copy}a0f.jpg",
        "{photo}_mp4-{copy}_jpg.rf.b3{copy}.jpg",
        "walk{photo}_frame_{copy}.png",
        "{photo}/frame{copy}.png",
    ],
)
def test_names_tell_copies_and_frames_that_look_unlike(name):
    paths = [name.format(photo=n % 4, copy=n) for n in range(12)]
    assert numbers(map(scene, range(12)), paths) == [0, 1, 2, 3] * 3


def test_a_name_that_all_files_share_tells_nothing():
    paths = [f"frame_{n}.jpg" for n in range(60)]
    assert len(set(numbers(map(scene, range(60)), paths))) == 60
    assert len(set(numbers(map(scene, range(60)), [f"i.rf.{n}.jpg" for n in range(60)]))) == 60


def test_the_frames_of_a_moving_camera_stay_together():
    frames = {
        f"{12 * clip + n}.jpg": scene(clip, (800, 240)).crop((40 * n, 0, 40 * n + 320, 240))
        for n in range(12)
        for clip in range(3)
    }
    assert numbers(frames.values(), list(frames)) == [0, 1, 2] * 12


def test_a_fixed_camera_is_cut_into_stretches_that_keep_their_copies():
    frames = [scene(0) for _ in range(40)]
    for n, frame in enumerate(frames):
        frame.paste("white", (7 * n, 100, 7 * n + 24, 124))
    groups = find_groups(map(np.asarray, [*frames, frames[3], frames[30]]))
    assert groups.one_scene
    assert len(set(groups.numbers.tolist())) == 10
    assert (np.diff(groups.numbers[:40]) >= 0).all()
    assert groups.numbers[40:].tolist() == groups.numbers[[3, 30]].tolist()


def test_copies_of_one_photo_leave_nothing_to_hold_out():
    for copies in [scene(0)], [scene(0), saved_again(scene(0))] * 4:
        groups = np.array(numbers(copies))
        assert not hold_out(groups, [np.array([0])] * len(copies), 0.2, 0).any()


@pytest.mark.parametrize("seed", range(5))
def test_whole_groups_of_every_class_are_held_out(seed):
    groups = np.arange(300) // 3
    ids = [
        np.array([0, 0, 1] if g < 2 else [2] if g == 2 else [0] if g < 90 else [], int)
        for g in groups
    ]
    held = hold_out(groups, ids, 0.2, seed)
    assert set(groups[held]).isdisjoint(groups[~held])
    assert (held[:6].sum(), held[6:9].sum(), held[270:].sum(), held.sum()) == (3, 0, 6, 60)
    assert held.tolist() == hold_out(groups, ids, 0.2, seed).tolist()
    assert held.tolist() != hold_out(groups, ids, 0.2, seed + 1).tolist()
    assert hold_out(groups, ids, 0.2, seed, most=9)[:270].sum() == 9
    assert not hold_out(groups, ids, 0, seed).any()


def test_of_two_clips_the_shorter_is_held_out():
    groups = np.repeat([0, 1], [60, 40])
    assert hold_out(groups, [np.array([0])] * 100, 0.2, 0).tolist() == (groups == 1).tolist()


def test_many_images_are_grouped_as_few_are(monkeypatch):
    photos = [scene(seed) for seed in range(150)]
    monkeypatch.setattr("stumpc.data.nearest._ALL_PAIRS", 100)
    copies = [saved_again(photo.transpose(Image.Transpose.ROTATE_90)) for photo in photos]
    assert numbers([*photos, *copies]) == [*range(150)] * 2
