"""The copy of a video is its original, less what was covered."""

from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stumpc import detect_many
from stumpc.formats.video import read_frames
from tests.footage import av, decoded, film, heard

_COARSE = np.random.default_rng(0).integers(40, 220, (3, 4, 3), np.uint8)
SMOOTH = np.asarray(Image.fromarray(_COARSE).resize((96, 64), Image.Resampling.BILINEAR))
BOX, REST = np.s_[4:24, 4:24], np.s_[:, 48:]
TAGS = "colorspace", "color_primaries", "color_trc"


def rgb(frame):
    return frame.to_ndarray(format="rgb24").astype(int)


@pytest.mark.parametrize(("degrees", "mirrored"), list(product([0, 90, 180, 270], [False, True])))
@pytest.mark.parametrize("form", ["yuv420p", "yuv422p"])
def test_all_eight_ways_to_lie(copy_of, degrees, mirrored, form):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    film("a.mp4", [SMOOTH] * 2, form=form, prepare=prepare, sample_aspect_ratio=Fraction(4, 3))
    shown = np.rot90(SMOOTH, degrees // 90)[:, :: -1 if mirrored else 1]
    assert abs(next(read_frames("a.mp4")).pixels - shown.astype(int)).mean() < 3
    copy = decoded(path := copy_of("a.mp4", cover="solid"))[0]
    assert "DISPLAYMATRIX" not in {kind.name for kind in copy.side_data.keys()}  # noqa: SIM118
    assert abs(rgb(copy) - shown)[REST].mean() < 4 and rgb(copy)[BOX].max() < 12
    with av.open(path) as file:
        aspect = float(file.streams.video[0].sample_aspect_ratio)
    assert aspect == pytest.approx(3 / 4 if degrees % 180 else 4 / 3)


@pytest.mark.parametrize("way", ["blur", "draw"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"a.{suffix}", "libx264") for suffix in ("mp4", "mov", "mkv", "ts")),
        ("a.webm", "libvpx"),
        ("a.avi", "mpeg4"),
    ],
)
def test_each_frame_keeps_its_time_and_its_pixel_shape(copy_of, name, codec, way):
    times = [0, 33, 67, 100, 1100, 2100, 2133, 2167]
    film(name, [SMOOTH] * 8, codec, times=times, sample_aspect_ratio=Fraction(16, 11))
    with av.open(copy_of(name, way)) as copy:
        assert float(copy.streams.video[0].sample_aspect_ratio) == pytest.approx(16 / 11, 0.01)
        frames = list(copy.decode(video=0))
    stamps = [frame.best_effort_timestamp * frame.time_base for frame in frames]
    assert [round(1000 * float(stamp)) for stamp in stamps] == times


def test_the_last_frame_lasts_as_long_as_it_did(copy_of):
    film("a.mp4", [SMOOTH] * 5)
    with av.open(copy_of("a.mp4")) as copy:
        assert (copy.duration, copy.streams.video[0].average_rate) == (200_000, 25)


def test_a_broadcast_may_change_its_pixel_shape(photos):
    film("a.ts", [SMOOTH] * 6, sample_aspect_ratio=Fraction(1))
    film("b.ts", [SMOOTH] * 6, sample_aspect_ratio=Fraction(2))
    Path("both.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    aspects = [frame.aspect for frame in read_frames("both.ts", print)]
    assert (aspects[:4], aspects[6:]) == ([1] * 4, [2] * 6)  # the decoder is two frames ahead


def test_joined_broadcasts_and_bare_streams_run_on(copy_of):
    film("part.ts", [SMOOTH] * 4)
    Path("joined.ts").write_bytes(2 * Path("part.ts").read_bytes())
    film("bare.h264", [SMOOTH] * 8)
    for name in ("joined.ts", "bare.h264"):
        frames = list(read_frames(name, complain=print))
        assert [float(f.time * f.tick) for f in frames] == pytest.approx(np.arange(8) / 25)


@pytest.mark.parametrize("way", ["blur", "draw"])
@pytest.mark.parametrize(
    ("name", "codec", "form", "tags", "levels"),
    [
        ("hd.mp4", "libx264", "yuv420p", (1, 1, 1), 1),
        ("untagged.mp4", "libx264", "yuv420p", (2, 2, 2), 0),
        ("full.mov", "libx264", "yuv444p", (6, 12, 13), 2),
        ("hlg.mov", "libx264", "yuv420p10le", (9, 9, 18), 1),
        ("pq.mkv", "ffv1", "yuv420p12le", (9, 9, 16), 1),
        ("hd.webm", "libvpx-vp9", "yuv420p", (1, 1, 1), 1),
        ("pq.webm", "libsvtav1", "yuv420p10le", (9, 9, 16), 1),
        ("camera.avi", "mjpeg", "yuvj422p", (5, 2, 2), 2),
    ],
)
def test_colours_keep_their_values_and_their_meaning(copy_of, name, codec, form, tags, levels, way):
    film(name, [SMOOTH] * 2, codec, form, color_range=levels, **dict(zip(TAGS, tags, strict=True)))
    original, copy = decoded(name)[0], decoded(copy_of(name, way))[0]
    assert copy.format.name.replace("j", "") == form.replace("j", "")
    assert [getattr(copy, tag) for tag in TAGS] == list(tags)
    assert (copy.color_range == 2) == (levels == 2)
    assert abs(rgb(copy) - rgb(original))[REST].mean() < 2.5
    if way == "draw":
        red, green, blue = rgb(copy)[22:24, 8:20].mean((0, 1))
        assert green > 120 > 2 * max(red, blue)


def test_hdr10_keeps_the_brightness_that_it_was_graded_for(copy_of):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    options = {"x265-params": f"log-level=none:master-display={display}:max-cll=900,300"}
    film("a.mp4", [SMOOTH] * 2, "libx265", "yuv420p10le", options=options, color_trc=16)
    original, copy = decoded("a.mp4")[0], decoded(copy_of("a.mp4"))[0]
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        assert bytes(copy.side_data[kind]) == bytes(original.side_data[kind])


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("screen.mov", "qtrle", "rgb24"),
        ("grey.mkv", "ffv1", "gray"),
        ("palette.avi", "rawvideo", "bgr24"),
        ("odd.webm", "libvpx", "yuv420p"),
        ("odd.avi", "mpeg4", "yuv420p"),
    ],
)
def test_other_formats_keep_their_size_and_look(copy_of, name, codec, form):
    film(name, [SMOOTH[:63, :95]] * 2, codec, form)
    original, copy = decoded(name)[0], decoded(copy_of(name))[0]
    assert abs(rgb(copy) - rgb(original))[REST].mean() < 3


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mp4", "png", "rgba"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.avi", "png", "rgba"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_what_was_invisible_is_gone(copy_of, name, codec, form):
    alpha = np.repeat(np.uint8([255, 0]), 32)[:, None].repeat(96, 1)
    film(name, [np.dstack([SMOOTH, alpha])] * 2, codec, form)
    frames = decoded(copy_of(name), codec if name == "a.webm" else None)
    copy = frames[1].to_ndarray(format="rgba").astype(int)
    assert abs(copy[:, :, 3] - alpha).max() < 5 and copy[40:].max() < 8
    assert abs(copy[:28, 48:, :3] - SMOOTH[:28, 48:]).mean() < 4


def test_interlacing_stays(copy_of):
    film("a.ts", [SMOOTH] * 3, options={"flags": "+ildct+ilme"})
    assert decoded("a.ts")[0].interlaced_frame and decoded(copy_of("a.ts"))[0].interlaced_frame


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [
        ("a.mp4", "libx264", "aac"),
        ("a.mov", "libx264", "pcm_s16le"),
        ("a.mkv", "libx264", "flac"),
        ("a.webm", "libvpx", "libopus"),
        ("a.avi", "mpeg4", "mp2"),
        ("a.ts", "libx264", "aac"),
        ("a.mpg", "mpeg2video", "mp2"),
        ("a.wmv", "wmv2", "pcm_s16le"),
    ],
)
def test_sound_is_kept_on_request(copy_of, name, codec, sound):
    film(name, [SMOOTH] * 12, codec, sound=sound)
    with av.open(copy_of(name)) as silent:
        assert not silent.streams.audio
    seconds, pitch = heard(copy_of(name, keep_sound=True))
    assert seconds == pytest.approx(heard(name)[0], abs=0.05) and pitch == pytest.approx(440, abs=4)


def test_sound_that_cannot_be_kept_is_an_error(detector, photos):
    film("a.mkv", [SMOOTH] * 2, sound="flac")
    Path("a.mkv").write_bytes(Path("a.mkv").read_bytes().replace(b"A_FLAC", b"A_WHAT"))
    *_, last = detect_many(detector, "a.mkv", blur="out", keep_sound=True)
    assert "sound is unknown" in last.error


def test_no_note_or_cover_picture_comes_along(copy_of):
    def prepare(stream):
        stream.metadata["title"] = stream.container.metadata["location"] = "somewhere"
        Image.fromarray(SMOOTH).save("cover.jpg")
        stream.container.add_attachment("cover.jpg", "image/jpeg", Path("cover.jpg").read_bytes())

    film("a.mkv", [SMOOTH] * 2, sound="aac", prepare=prepare)
    with av.open(path := copy_of("a.mkv", keep_sound=True)) as copy:
        assert [stream.type for stream in copy.streams] == ["video", "audio"]
    assert b"somewhere" not in path.read_bytes()
