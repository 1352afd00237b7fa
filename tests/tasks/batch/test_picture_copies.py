"""The copy of an image file is its original, less what was covered."""

import io
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

from stumpc import detect_many
from stumpc.formats.decoding import read_pages

cv2 = pytest.importorskip("cv2")
NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
SMOOTH = np.asarray(Image.fromarray(NOISE[:3, :4]).resize((64, 48), Image.Resampling.BILINEAR))
ALPHA = np.repeat(np.uint8([255, 128, 0]), [32, 8, 8])[:, None].repeat(64, 1)
BOX, REST = np.s_[4:24, 4:24], np.s_[:, 48:]
WAYS = pytest.mark.parametrize("way", ["blur", "draw"])


def other_primaries():
    """sRGB, with red and green swapped."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, green = profile.index(b"rXYZ"), profile.index(b"gXYZ")
    profile[red], profile[green] = b"gr"
    return bytes(profile)


def shown(path, mode="RGBA"):
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert(mode)).astype(int)


def assert_covered(copy, original):
    assert np.diff(copy[BOX] * 1.0, axis=1).std() < np.diff(original[BOX] * 1.0, axis=1).std() / 8


@WAYS
@pytest.mark.parametrize(
    "name",
    [
        *("1.png", "L.png", "LA.png", "P.png", "RGBA.png", "P.gif", "L.gif", "RGB.bmp", "P.bmp"),
        *("1.tif", "LA.tif", "P.tif", "RGBA.tif", "CMYK.tif", "RGBA.webp", "RGBA.tga", "RGB.jp2"),
        *("L.pgm", "RGBA.qoi"),
    ],
)
def test_every_mode_keeps_its_values(copy_of, name, way):
    mode = name.split(".")[0]
    source = Image.fromarray(np.dstack([NOISE, ALPHA.clip(1)]) if "A" in mode else NOISE)
    source.convert(mode).save(name, lossless=True)
    original, copy = shown(name), shown(copy_of(name, way))
    if name.endswith("gif"):  # whose edits may push a few rare colours out of a full palette
        assert (copy[REST] == original[REST]).all(2).mean() > 0.99
    else:
        np.testing.assert_array_equal(copy[REST], original[REST])
    if way == "draw":
        assert copy[23, 10].tolist() == [0, 255, 0, 255]
    elif not name.endswith("gif"):
        assert_covered(copy, original)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_copy_stands_as_its_original_does(copy_of, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(SMOOTH).save(name := f"a.{suffix}", exif=exif, quality=95, dpi=(200, 100))
    path = copy_of(name, cover="solid")
    (upright := Image.fromarray(SMOOTH)).getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(upright)
    original, copy = np.asarray(upright), shown(path, "RGB")
    assert abs(copy - original)[32:].mean() < 3 and copy[BOX].max() < 9
    if suffix != "webp":
        expected = (100, 200) if orientation > 4 else (200, 100)
        assert Image.open(path).info["dpi"] == pytest.approx(expected, abs=0.1)


@WAYS
@pytest.mark.parametrize(
    "name", ["a.png", "a.webp", "a.tif", "a.avif", "a.bmp", "a.pam", "png.jpg", "flawed.png"]
)
def test_what_was_invisible_is_gone(copy_of, name, way):
    pixels = np.dstack([NOISE, ALPHA])
    if name == "a.pam":
        header = b"P7\nWIDTH 64\nHEIGHT 48\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n"
        Path(name).write_bytes(header + pixels.tobytes())
    elif name == "a.bmp":
        cv2.imwrite(name, pixels)
    else:
        options = {"icc_profile": bytes(3 << 20)} if name == "flawed.png" else {"quality": 100}
        options = {"format": "PNG"} if name == "png.jpg" else {} if name == "a.tif" else options
        Image.fromarray(pixels).save(name, lossless=True, exact=True, **options)
    (copy,) = (page.pixels for page in read_pages(copy_of(name, way)))
    np.testing.assert_array_equal(copy[:, :, 3], ALPHA)
    assert not copy[40:].any()


@pytest.mark.parametrize(
    ("name", "mode", "key"),
    [
        ("a.png", "L", 7),
        ("a.png", "P", 7),
        ("a.png", "RGB", (7, 7, 7)),
        ("a.png", "I;16", 7),
        ("a.gif", "P", 7),
    ],
)
def test_a_transparent_colour_stays_so(copy_of, name, mode, key):
    levels = np.where(ALPHA, NOISE[:, :, 0] | 8, 7).astype(np.uint8)
    Image.fromarray(levels).convert(mode).save(name, transparency=key)
    np.testing.assert_array_equal(shown(copy_of(name))[:, :, 3] > 0, ALPHA > 0)


@WAYS
@pytest.mark.parametrize("name", ["1.png", "3.png", "4.png", "1.tif", "3.tif", "1.pgm", "3.ppm"])
def test_sixteen_bits_stay(copy_of, name, way):
    deep = np.random.default_rng(0).integers(1, 65536, (48, 64, int(name[0])), np.uint16)
    cv2.imwrite(name, deep)
    copy = np.atleast_3d(cv2.imread(str(copy_of(name, way)), cv2.IMREAD_UNCHANGED))
    assert copy.dtype == np.uint16 and (copy[REST] == deep[REST]).all()
    if way == "blur":
        assert_covered(copy[:, :, 0], deep[:, :, 0])


@pytest.mark.parametrize("kind", ["float32", "int16", "int32", "uint32"])
def test_measurements_keep_their_type(copy_of, kind):
    values = (NOISE[:, :, 0] * 100.5 - (0 if kind[0] == "u" else 900)).astype(kind)
    tifffile.imwrite("a.tif", values)
    copy = tifffile.imread(copy_of("a.tif"))
    assert copy.dtype == kind and (copy[REST] == values[REST]).all()
    assert_covered(copy, values)
    assert shown(copy_of("a.tif", "draw"))[23, 10].tolist() == [0, 255, 0, 255]


@WAYS
@pytest.mark.parametrize("suffix", ["jpg", "jfif", "png", "tif", "webp", "avif"])
def test_a_colour_profile_stays(copy_of, suffix, way):
    Image.fromarray(SMOOTH).save(name := f"a.{suffix}", icc_profile=other_primaries())
    path = copy_of(name, way)
    assert Image.open(path).info["icc_profile"] == Image.open(name).info["icc_profile"]
    assert abs(shown(path) - shown(name))[REST].mean() < 2


def test_what_else_says_how_a_picture_looks_stays(copy_of):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100000).to_bytes(4))
    chunks.add(b"cICP", bytes([9, 16, 0, 1]))
    chunks.add_text("Author", "somebody")
    Image.fromarray(SMOOTH).save("a.png", pnginfo=chunks)
    with Path("a.png").open("r+b") as file:
        rest = file.read()[file.seek(33) :]  # after the header
        PngImagePlugin.putchunk(file, b"pHYs", (3).to_bytes(4), (2).to_bytes(4), b"\0")
        file.write(rest)
    info, whole = Image.open(path := copy_of("a.png")).info, path.read_bytes()
    assert (info["gamma"], info["aspect"]) == (1, (3, 2))
    assert b"cICP\x09\x10\0\1" in whole and b"somebody" not in whole

    exif = Image.Exif()
    exif[0x8769], exif[0x8825] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}, {1: "N"}
    Image.fromarray(SMOOTH).save("adobe.jpg", exif=exif, xmp=b"somebody", comment="somebody")
    tags = Image.open(path := copy_of("adobe.jpg")).getexif()
    assert tags.get_ifd(0xA005) == {1: "R03"} and not tags.get_ifd(0x8825)
    assert b"somebody" not in path.read_bytes()


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("quality", [40, 90])
def test_a_jpeg_loses_next_to_nothing(copy_of, mode, quality):
    Image.fromarray(NOISE // 2 + 64).convert(mode).save("a.jpg", quality=quality, subsampling=0)
    path = copy_of("a.jpg")
    assert Image.open(path).mode == mode
    assert abs(shown(path) - shown("a.jpg"))[REST].mean() < 1
    assert_covered(shown(path), shown("a.jpg"))


@WAYS
@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif"])
def test_an_animation_keeps_its_frames_and_their_times(copy_of, suffix, way):
    coarse = NOISE // 128 * 255
    first, *rest = (
        Image.fromarray(np.dstack([np.roll(coarse, n, 1), np.roll(ALPHA // 255 * 255, 4 * n, 0)]))
        for n in range(3)
    )
    options = {"duration": [40, 700, 90], "loop": 3, "lossless": True, "quality": 100}
    options |= {"disposal": 2} if suffix == "gif" else {}
    first.save(name := f"a.{suffix}", save_all=True, append_images=rest, **options)

    def frames(path):
        with Image.open(path) as image:
            for frame in ImageSequence.Iterator(image):
                pixels = np.asarray(frame.convert("RGBA"))
                yield pixels * (pixels[:, :, 3:] > 0), frame.info["duration"]

    path = copy_of(name, way, **({"cover": "solid"} if way == "blur" else {}))
    assert Image.open(path).info["loop"] == Image.open(name).info.get("loop", 0)
    for (copy, time), (original, own_time) in zip(frames(path), frames(name), strict=True):
        assert time == own_time and (copy[REST] == original[REST]).all()
        assert way == "draw" or not copy[BOX][:, :, :3].any()


def test_every_page_is_scanned_and_covered_and_no_thumbnail_stays(detector, photos, scene):
    pages = [scene(0), scene(30)[:, :140, 0], scene(60).astype(np.uint16) << 8]
    with tifffile.TiffWriter("a.tif") as file:
        for page in pages:
            file.write(page)
            file.write(scene(0)[::2, ::2], subfiletype=1)
    results = list(detect_many(detector, "a.tif", blur="out"))
    assert [(result.frame, len(result.found)) for result in results] == [(0, 1), (1, 1), (2, 1)]
    with tifffile.TiffFile("out/a.tif") as copy:
        for page, original in zip(copy.pages, pages, strict=True):
            np.testing.assert_array_equal(page.asarray()[-20:], original[-20:])
            assert not detector.detect(page.asarray())


def test_both_eyes_of_a_stereo_photo_are_covered(detector, photos):
    Image.open(photos[0]).save("a.mpo", save_all=True, append_images=[Image.open(photos[3])])
    assert [len(result.found) for result in detect_many(detector, "a.mpo", blur="out")] == [1, 1]
    assert [len(result.found) for result in detect_many(detector, "out")] == [0, 0]


def test_a_phone_photo(detector, photos, scene):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "somebody"
    lying = pillow_heif.from_pillow(Image.fromarray(np.rot90(scene(0))))
    lying.save("photos/a.HEIC", exif=exif.tobytes(), thumbnails=[64], icc_profile=other_primaries())
    *_, result = detect_many(detector, "photos", blur="out")
    np.testing.assert_allclose(result.found.boxes, detector.detect(scene(0)).boxes, atol=3)
    copy = pillow_heif.open_heif("out/a.HEIC")
    assert not copy.info["thumbnails"] and b"somebody" not in copy.info["exif"]
    assert copy.info["icc_profile"][128:] == other_primaries()[128:]
    assert abs(np.asarray(copy)[-20:] - scene(0)[-20:].astype(int)).mean() < 6
    assert not detector.detect("out/a.HEIC")


def test_a_heif_file_keeps_its_depth_alpha_pictures_and_hdr(copy_of):
    whole = pillow_heif.from_bytes(
        "RGBA;16", (64, 48), (np.dstack([SMOOTH, ALPHA]) * np.uint16(257)).tobytes()
    )
    whole.add_from_pillow(Image.fromarray(SMOOTH[:32]))
    hlg = {"color_primaries": 9, "transfer_characteristics": 18, "matrix_coefficients": 9}
    whole.save("a.heic", quality=90, **hlg)
    first, second = pillow_heif.open_heif(copy_of("a.heic"), convert_hdr_to_8bit=False)
    assert first.info["bit_depth"] == 10 and hlg.items() <= first.info["nclx_profile"].items()
    pixels = np.asarray(first) / 257
    assert abs(pixels[:32, 48:, :3] - SMOOTH[:32, 48:]).mean() < 3 and pixels[42:].mean() < 3
    assert second.size == (64, 32)


@pytest.mark.parametrize("suffix", ["gif", "png", "tif", "jpg"])
def test_a_file_that_ends_early_gives_what_it_has_and_is_named(detector, photos, suffix):
    first, *rest = map(Image.open, photos[:3])
    several = {} if suffix == "jpg" else {"save_all": True, "append_images": rest}
    first.save(whole := io.BytesIO(), Image.registered_extensions()[f".{suffix}"], **several)
    Path(name := f"cut.{suffix}").write_bytes(whole.getvalue()[: whole.tell() * 5 // 6])
    *read, last = detect_many(detector, name, blur="out")
    assert [len(result.found) for result in read] == ([1] if suffix == "jpg" else [1, 1])
    assert "ends early" in last.error or "frame 2 cannot be read" in last.error
    assert [len(result.found) for result in detect_many(detector, "out")] == [0] * len(read)


def test_a_jpeg_that_lacks_only_its_end_mark_is_whole(copy_of):
    Image.fromarray(NOISE).save(whole := io.BytesIO(), "JPEG", icc_profile=other_primaries())
    Path("a.jpg").write_bytes(whole.getvalue()[:-2])
    assert Image.open(copy_of("a.jpg")).info["icc_profile"]
