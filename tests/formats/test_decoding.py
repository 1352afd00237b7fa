"""A picture is the same by path, as a Pillow image and at any depth, and is what cv2 reads."""

import io

import numpy as np
import pytest
from PIL import Image

from stumpc import Error
from stumpc.formats.decoding import opening
from stumpc.formats.images import grey, pixels

cv2 = pytest.importorskip("cv2")
PICTURE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


def opencvs(path):
    return cv2.imread(str(path))[:, :, ::-1]


def saved(kind, **options):
    Image.fromarray(PICTURE).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("picture", [PICTURE, PICTURE[:, :, 0]], ids=["colour", "grey"])
@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
def test_any_depth_gives_the_same_pixels(tmp_path, suffix, picture, bits):
    deep, path = picture.astype(np.uint16) << (bits - 8), tmp_path / f"deep.{suffix}"
    cv2.imwrite(str(path), deep[..., ::-1] if deep.ndim == 3 else deep)
    with Image.open(path) as image:
        for source in (path, image, deep):
            np.testing.assert_array_equal(pixels(source), picture)


@pytest.mark.parametrize("white", [1, 255, 4095])
def test_floats_of_any_range(tmp_path, white):
    levels = PICTURE[:, :, 0] * np.float32((white + 1) / 256 if white > 1 else 1 / 255)
    Image.fromarray(levels).save(tmp_path / "floats.tif")
    np.testing.assert_array_equal(grey(tmp_path / "floats.tif"), PICTURE[:, :, 0])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_pillow_image_is_turned_as_its_file_is(tmp_path, mode, orientation, suffix):
    path, plain, exif = tmp_path / f"turned.{suffix}", tmp_path / f"plain.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PICTURE).convert(mode).save(path, exif=exif)
    Image.fromarray(PICTURE).convert(mode).save(plain)
    stored = grey(plain)[:, :: -1 if orientation in (2, 4, 5, 7) else 1]
    upright = np.rot90(stored, [0, 0, 2, 2, 1, 3, 3, 1][orientation - 1])
    with Image.open(path) as image:
        for source in (path, image, image):
            np.testing.assert_array_equal(grey(source), upright)


WHOLE = saved("JPEG")
XMP = b'http://ns.adobe.com/xap/1.0/\0<rdf:Description tiff:Orientation="6"/>'
FLAWED = {
    "an orientation in XMP alone": b"%s\xff\xe1%s%s%s"
    % (WHOLE[:2], (len(XMP) + 2).to_bytes(2), XMP, WHOLE[2:]),
    "broken EXIF": saved("JPEG", exif=b"Exif\0\0nonsense"),
    "no end mark": WHOLE[:-2],
    "broken EXIF in a PNG": saved("PNG", exif=b"Exif\0\0nonsense"),
    "a huge profile": saved("PNG", icc_profile=bytes(3 << 20)),
}


@pytest.mark.parametrize("flaw", FLAWED)
def test_what_cv2_reads_is_read(tmp_path, flaw):
    (tmp_path / "photo").write_bytes(FLAWED[flaw])
    np.testing.assert_array_equal(pixels(tmp_path / "photo"), opencvs(tmp_path / "photo"))


@pytest.mark.parametrize("suffix", ["bmp", "pam", "ras", "webp"])
def test_what_cv2_writes_is_read(tmp_path, suffix):
    pytest.importorskip("av")
    cv2.imwrite(str(path := tmp_path / f"photo.{suffix}"), PICTURE)
    np.testing.assert_array_equal(pixels(path), opencvs(path))


def test_the_limit_is_above_a_200_megapixel_photo(tmp_path):
    limit = Image.MAX_IMAGE_PIXELS
    (tmp_path / "phone.pgm").write_bytes(b"P5 16320 12240 255\n")
    with opening.header(tmp_path / "phone.pgm") as image:
        assert image.size == (16320, 12240)
    (tmp_path / "vast.pgm").write_bytes(b"P5 40000 30000 255\n")
    with pytest.raises(Error, match="over the limit of 1,073,741,824 pixels"):
        grey(tmp_path / "vast.pgm")
    assert limit == Image.MAX_IMAGE_PIXELS
