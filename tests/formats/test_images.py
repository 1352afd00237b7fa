import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageOps

from stumpc import Error
from stumpc.formats.images import find_images, grey, pixels

cv2 = pytest.importorskip("cv2")
COLOUR = np.random.default_rng(0).integers(0, 256, (900, 700, 4), np.uint8)
SMALL = np.ascontiguousarray(COLOUR[:20, :30, :3])


@pytest.mark.parametrize(
    "view", [COLOUR, COLOUR[..., :3], COLOUR[::-2, 1::3], SMALL.swapaxes(0, 1)]
)
def test_grey_is_opencvs(view):
    view = view.view()
    view.flags.writeable = False
    np.testing.assert_array_equal(grey(view), cv2.cvtColor(view.copy(), cv2.COLOR_RGB2GRAY))
    np.testing.assert_array_equal(
        grey(view, bgr=True), cv2.cvtColor(view.copy(), cv2.COLOR_BGR2GRAY)
    )


def test_arrays_are_not_copied():
    plane = COLOUR[::2, :, 0]
    assert grey(plane) is plane
    assert pixels(COLOUR) is COLOUR
    assert np.shares_memory(grey(COLOUR[..., :1]), COLOUR)


def test_grey_needs_little_beyond_its_result():
    image = np.broadcast_to(COLOUR[0, 0], (4000, 4000, 4))
    tracemalloc.start()
    size = grey(image).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size + 8e6


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", "jpg"), ("RGBA", "png"), ("P", "png"), ("L", "pgm"), ("LA", "png"), ("1", "bmp")],
)
def test_files_give_opencvs_pixels(tmp_path, mode, suffix):
    path = tmp_path / f"picture.{suffix}"
    Image.fromarray(COLOUR).convert(mode).save(path, compress_level=0)
    expected = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)
    np.testing.assert_array_equal(grey(path), expected)
    np.testing.assert_array_equal(grey(str(path), bgr=True), expected)
    with Image.open(path) as image:
        np.testing.assert_array_equal(grey(image), expected)


@pytest.mark.parametrize("suffix", ["png", "pgm", "tif"])
def test_sixteen_bits_keep_their_high_byte(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"deep.{suffix}"), SMALL[..., 0] * np.uint16(256) + SMALL[..., 1])
    np.testing.assert_array_equal(grey(tmp_path / f"deep.{suffix}"), SMALL[..., 0])


def test_cmyk(tmp_path):
    Image.fromarray(SMALL).convert("CMYK").save(tmp_path / "print.tif")
    np.testing.assert_array_equal(pixels(tmp_path / "print.tif"), SMALL)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_files_are_turned_upright(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"turned.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(SMALL).save(path, exif=exif)
    with Image.open(path) as image:
        np.testing.assert_array_equal(pixels(path), ImageOps.exif_transpose(image))
    assert grey(path).shape == ((30, 20) if orientation > 4 else (20, 30))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "is None"),
        (SMALL / 255, "float64"),
        (SMALL.transpose(2, 0, 1), "channels first"),
        (SMALL[None], r"shape \(1, 20, 30, 3\)"),
        (SMALL[..., :2], "1, 3 or 4 channels"),
        ([[1, 2]], "not list"),
    ],
)
def test_wrong_images(image, cause):
    with pytest.raises(Error, match=cause):
        grey(image)


def test_wrong_files(tmp_path, monkeypatch):
    whole = cv2.imencode(".png", SMALL)[1].tobytes()
    with pytest.raises(Error, match=r"bad\.png: No such file"):
        grey(tmp_path / "bad.png")
    for content, cause in ((b"", "not an image"), (whole[:900], "damaged: .*truncated")):
        (tmp_path / "bad.png").write_bytes(content)
        with pytest.raises(Error, match=rf"bad\.png: .*{cause}"):
            grey(tmp_path / "bad.png")
    (tmp_path / "big.png").write_bytes(whole)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(Error, match="too large"):
        grey(tmp_path / "big.png")


def test_find_images(tmp_path):
    for name in ("b.JPG", "a.png", "sub/é.webp", "notes.txt", "._a.png", ".cache/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    inside = [tmp_path / name for name in ("a.png", "b.JPG", "sub/é.webp")]
    assert find_images(str(tmp_path)) == inside
    assert find_images([tmp_path / "z.raw", tmp_path]) == [tmp_path / "z.raw", *inside]
    (tmp_path / "bare").mkdir()
    with pytest.raises(Error, match="bare: the folder holds no images"):
        find_images(tmp_path / "bare")
