"""Unusual videos work, and a bad one never ends a batch."""

from fractions import Fraction
from pathlib import Path

import pytest

from stumpc import detect_many
from stumpc.formats.video import read_frames

av = pytest.importorskip("av")


def film(path, frames, rate=10, title=""):
    with av.open(path, "w") as container:
        container.metadata["title"] = title
        stream = container.add_stream("mpeg4", Fraction(rate))
        coder = stream.codec_context
        coder.height, coder.width = (side // 2 * 2 for side in frames[0].shape[:2])
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def test_a_title_that_is_not_utf8(detector, photos, scene):
    film("clip.avi", [scene(0)] * 2, title="Cafe clip")
    Path("clip.avi").write_bytes(Path("clip.avi").read_bytes().replace(b"Cafe", b"Caf\xe9"))
    assert [len(result.found) for result in detect_many(detector, "clip.avi")] == [1, 1]


def test_a_fast_video_gets_its_copy(detector, photos, scene):
    film("fast.avi", [scene(0)] * 3, Fraction(65535, 547))
    assert not any(result.error for result in detect_many(detector, "fast.avi", draw="out"))
    assert len(list(read_frames("out/fast.avi"))) == 3


@pytest.mark.parametrize("draw", [None, "out"])
@pytest.mark.parametrize("kept", [0, 40, 2000])
def test_a_damaged_video_is_named_and_the_rest_finish(detector, photos, clip, kept, draw):
    Path("cut.mp4").write_bytes(Path(clip).read_bytes()[:kept])
    first, *rest = detect_many(detector, ["cut.mp4", clip, photos[0]], draw=draw)
    assert "video" in first.error
    assert [len(result.found) for result in rest] == [1] * 9
