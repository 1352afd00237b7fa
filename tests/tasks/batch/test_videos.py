"""Unusual videos work, and a bad one never ends a batch."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from stumpc import detect_many
from stumpc.formats.video import read_frames
from tests.footage import av, decoded, film, spoil


def test_a_title_that_is_not_utf8(detector, photos, scene):
    def prepare(stream):
        stream.container.metadata["title"] = "Cafe clip"

    film("clip.avi", [scene(0)] * 2, "mpeg4", prepare=prepare)
    Path("clip.avi").write_bytes(Path("clip.avi").read_bytes().replace(b"Cafe", b"Caf\xe9"))
    assert [len(result.found) for result in detect_many(detector, "clip.avi")] == [1, 1]


def test_a_fast_video_gets_its_copy(detector, photos, scene):
    film("fast.avi", [scene(0)] * 3, "mpeg4", time_base=Fraction(547, 65535))
    assert not any(result.error for result in detect_many(detector, "fast.avi", draw="out"))
    assert len(list(read_frames("out/fast.avi"))) == 3


@pytest.mark.parametrize("draw", [None, "out"])
@pytest.mark.parametrize("kept", [0, 40, 2000])
def test_a_damaged_video_is_named_and_the_rest_finish(detector, photos, clip, kept, draw):
    Path("cut.mp4").write_bytes(Path(clip).read_bytes()[:kept])
    first, *rest = detect_many(detector, ["cut.mp4", clip, photos[0]], draw=draw)
    assert "video" in first.error
    assert [len(result.found) for result in rest] == [1] * 9


KINDS = [
    ("a.mp4", "libx264"),
    ("a.mkv", "libx264"),
    ("a.ts", "libx264"),
    ("a.avi", "mpeg4"),
    ("a.mov", "mjpeg"),
    ("a.webm", "libvpx"),
]


def recording(name, codec, scene):
    def prepare(stream):
        if name.endswith(("mp4", "mov")):
            stream.container.container_options["movflags"] = "faststart"
        elif name.endswith(("mkv", "webm")):
            stream.container.container_options["cluster_time_limit"] = "100"

    frames, form = (
        [scene(n)[:, :160] for n in range(24)],
        "yuvj420p" if codec == "mjpeg" else "yuv420p",
    )
    film(name, frames, codec, form, gop_size=4, max_b_frames=0, prepare=prepare)


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_bad_packet_costs_only_its_own_frames(detector, photos, scene, name, codec):
    recording(name, codec, scene)
    assert not any(result.error for result in detect_many(detector, name))
    spoil(name, 9)
    *read, last = detect_many(detector, name, blur="out")
    assert "damaged" in last.error or "gap" in last.error
    (copy,) = Path("out").iterdir()
    assert len(decoded(copy)) == len(read) >= 20
    if name in ("a.mp4", "a.mov"):
        assert [result.frame for result in read] == [*range(9), *range(10, 24)]
        assert decoded(copy)[-1].time == pytest.approx(23 / 25)


@pytest.mark.parametrize(("name", "codec"), [kind for kind in KINDS if kind[0] != "a.ts"])
@pytest.mark.parametrize("into", [0, 50])
def test_a_video_that_ends_early_is_named(detector, photos, scene, name, codec, into):
    recording(name, codec, scene)
    with av.open(name) as file:
        start = [packet.pos for packet in file.demux(video=0)][16]
    Path(name).write_bytes(Path(name).read_bytes()[: start + into])
    *read, last = detect_many(detector, name)
    assert len(read) >= 15 and last.error


def test_a_second_track_is_named(detector, photos, clip):
    with av.open(clip) as source, av.open("two.mkv", "w") as both:
        tracks = [both.add_stream_from_template(source.streams.video[0]) for _ in range(2)]
        for track in tracks:
            source.seek(0)
            for packet in filter(lambda packet: packet.size, source.demux(video=0)):
                packet.stream = track
                both.mux(packet)
    *read, last = detect_many(detector, "two.mkv")
    assert len(read) == 8 and "2 video tracks" in last.error


def test_nothing_in_a_folder_is_passed_over(detector, photos, clip):
    Path("elsewhere").mkdir()
    Path(photos[1]).rename("elsewhere/1.png")
    Path("photos/linked").symlink_to("../elsewhere")
    Path("photos/loop").symlink_to("..")
    Path(photos[2]).rename("photos/download")
    Path("photos/film.bin").write_bytes(Path(clip).read_bytes())
    film("camera.ts", [np.zeros((16, 16, 3), np.uint8)] * 4)
    Path("camera.ts").rename("photos/recording.dat")
    Path(clip).rename("photos/clip.MP4")
    for name in ("raw.NEF", "new.jxl", "cut.heic", "notes.txt"):
        Path("photos", name).write_text("words")
    results = list(detect_many(detector, "photos", blur="out"))
    assert [r.image[7:] for r in results if r.error] == ["cut.heic", "new.jxl", "raw.NEF"]
    copies = {path.relative_to("out").as_posix() for path in Path("out").rglob("*.*")}
    others = {"clip.MP4", "download.png", "film.bin.mp4", "linked/1.png", "recording.dat.mp4"}
    assert copies == {"0.png", "3.png", "4.png", "5.png", *others}
