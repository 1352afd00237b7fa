import numpy as np
import pytest
from PIL import Image

from stumpc import Error
from stumpc.data.samples import Sample
from stumpc.trainers.cascade.positives import cut_positives, fitting_window, pasted, vary
from stumpc.trainers.settings import Settings
from tests.trainers.scenes import textures

PLAIN = Settings(augment_to=0)
IMAGE = textures(1, 60, 80)[0]


def test_a_crop_or_box_of_the_windows_size_is_taken_as_it_is():
    patch = IMAGE[7:17, 30:46]
    for picture in (Sample(patch), Sample(IMAGE, np.array([[30.0, 7, 16, 10]]))):
        assert np.array_equal(cut_positives([picture], (16, 10), PLAIN), [patch])


def test_a_large_box_is_averaged_down():
    large = np.kron(IMAGE, np.ones((8, 8), np.uint8))
    (patch,) = cut_positives([Sample(large, np.array([[240.0, 56, 128, 80]]))], (16, 10), PLAIN)
    assert np.abs(patch.astype(int) - IMAGE[7:17, 30:46]).mean() < 3


def test_copies_are_mirrored_in_turn_and_vary_a_little():
    patch = IMAGE[:20, :20]
    still = Settings(augment_to=3, rotation=0, shift=0, zoom=0)
    assert np.array_equal(
        cut_positives([Sample(patch)], (20, 20), still), [patch, patch[:, ::-1], patch]
    )
    copies = cut_positives(
        [Sample(patch)], (20, 20), Settings(augment_to=30, mirror=False, sparse=False)
    )
    assert len({copy.tobytes() for copy in copies}) == 30
    assert min(np.corrcoef(copy.ravel(), patch.ravel())[0, 1] for copy in copies) > 0.7


def test_a_stretch_trades_width_for_height():
    y, x = np.mgrid[:60, :60] - 29.5
    disc = Sample(255 * (np.hypot(x, y) < 15).astype(np.uint8))
    only = Settings(augment_to=40, rotation=0, shift=0, zoom=0, stretch=0.2)
    copies = cut_positives([disc], (60, 60), only) > 127
    widths, heights = copies.any(1).sum(1), copies.any(2).sum(1)
    assert np.ptp(widths) >= 8 and np.allclose(widths * heights, 900, rtol=0.15)


def test_lighting_changes_every_patch_and_keeps_its_pattern():
    patches = textures(300, 20, 20)
    varied = patches.copy()
    vary(varied, 0, 0, seed=0)
    assert np.array_equal(varied, patches)
    vary(varied, 1, 0, seed=0)
    likeness = [
        np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(patches, varied, strict=True)
    ]
    assert min(likeness) > 0.3 and 0.8 < np.median(likeness) < 0.995
    assert np.ptp(varied.mean((1, 2))) > 2 * np.ptp(patches.mean((1, 2)))


def test_occlusion_covers_a_part_of_that_share():
    patches = textures(1000, 20, 20)
    varied = patches.copy()
    vary(varied, 0, 0.3, seed=0)
    changed = (varied != patches).mean((1, 2))
    assert 0.25 < np.mean(changed > 0) < 0.35 and changed.max() <= 0.4


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "RGB"])
def test_the_transparent_part_of_a_logo_is_never_pasted(mode, tmp_path):
    y, x = np.mgrid[:60, :60] - 29.5
    ring = np.uint8(200) * (abs(np.hypot(x, y) - 15) < 5)
    logo = Image.fromarray(ring).convert(mode)
    if mode.endswith("A"):
        logo.putalpha(Image.fromarray(ring > 0))
    clear = {"P": 0, "L": 0, "RGB": (0, 0, 0)}.get(mode)
    logo.save(tmp_path / "logo.png", transparency=clear)
    wall = Sample(np.full((99, 99), 200, np.uint8))
    scenes = pasted([Sample(tmp_path / "logo.png")], [wall], seed=0)
    assert max(scene.pixels().std() for scene in scenes) < 6  # only the camera's noise


def test_the_default_window_is_shaped_like_the_positives():
    assert fitting_window([Sample(IMAGE[:50, :50])]) == (24, 24)
    assert fitting_window([Sample(IMAGE, np.array([[0.0, 0, 40, 10]]))]) == (48, 12)


def test_a_box_outside_its_image_is_refused():
    with pytest.raises(Error, match="box 100 0 20 20 is mostly outside its 80x60 image"):
        cut_positives([Sample(IMAGE, np.array([[100.0, 0, 20, 20]]))], (20, 20), PLAIN)
