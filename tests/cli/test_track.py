import csv
import shutil

import numpy as np
import pytest
import typer
from PIL import Image

from stumpc import Error
from stumpc.cli.track import track
from stumpc.formats.video import read_frames
from tests.clips import frame, stroll
from tests.footage import decoded, film, heard, spoil

IMAGES, BOXES = stroll(12)
BOX = "--box", "30, 40, 40, 40"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").mkdir()
    for number, image in enumerate([*IMAGES, frame()]):
        Image.fromarray(image).save(f"frames/f{number}.PNG")
    shutil.make_archive("frames", "zip", ".", "frames")
    return tmp_path


def run(*arguments):
    app = typer.Typer()
    app.command()(track)
    return app(list(arguments), standalone_mode=False)


def assert_follows(text, first=0):
    *rows, last = csv.DictReader(text.splitlines())
    assert [int(row["frame"]) for row in rows] == list(range(first, 12))
    boxes = [[float(row[name]) for name in ("x", "y", "width", "height")] for row in rows]
    assert np.array(boxes) == pytest.approx(np.array(BOXES[first:]), abs=3.5)
    assert last["x"] == last["view"] == ""


@pytest.mark.parametrize("source", ["frames", "frames.zip"])
def test_images_in_the_order_of_their_numbers(source, capsys):
    run(source, *BOX)
    printed = capsys.readouterr()
    assert_follows(printed.out)
    assert printed.err == "13 frames; the target was lost in 1\n"


@pytest.mark.parametrize("suffix", ["mp4", "avi", "MKV", "webm", "mov"])
def test_a_video_in_and_out(suffix, folder):
    codec = "libvpx" if suffix == "webm" else "mpeg4"
    colour = [np.dstack([image] * 3) for image in [*IMAGES, frame()]]
    film(folder / f"in:1.{suffix}", colour, codec, rate=10)
    run(f"in:1.{suffix}", *BOX, "-o", "track.csv", "--video", "out.mp4")
    assert_follows((folder / "track.csv").read_text())
    drawn = list(read_frames("out.mp4"))
    assert (len(drawn), drawn[0].rate) == (13, 10)
    red, green, _ = drawn[0].pixels[40, 35:65].mean(0)
    assert green > red + 80


def test_several_boxes_give_numbered_rows(folder):
    for _ in range(2):  # its own file may be replaced
        run("frames", *BOX, "--box", "140,90,40,40", "-o", "track.csv")
    header, *rows = (folder / "track.csv").read_text().splitlines()
    assert_follows("\n".join([header, *rows[::2]]))
    still = list(csv.DictReader([header, *rows[1::2]]))
    assert all(row["target"] == "1" and abs(float(row["x"]) - 140) < 2 for row in still)


def test_labelled_frames_as_a_spreadsheet_saves_them(folder, capsys):
    rows = (
        "\ufeffImage;X;Y;Width;Height\r\nframes\\F7.png;51;47;40;40\r\n\r\nf2.PNG;36;42;40;40\r\n"
    )
    (folder / "boxes.csv").write_bytes(rows.encode())
    run("frames.zip", "--boxes", "boxes.csv")
    assert_follows(capsys.readouterr().out, first=2)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["frames"], "give either"),
        (["frames", "--box", "1,2,3"], "--box must be"),
        (["frames", "--box", "900,2,30,30"], "frames: frame f0.PNG: the box 900,2,30,30 lies"),
        (["missing.mp4", *BOX], "missing.mp4: No such file"),
        (["text.zip", *BOX], "text.zip: the zip cannot be read"),
        (["frames", "--boxes", "far.csv"], "frames: it has no frame named f99.png"),
        (["frames", "--boxes", "twice.csv"], "twice.csv: frame f1.png has two boxes"),
        (
            ["frames.zip", *BOX, "--video", "frames.zip"],
            "frames.zip: an output would overwrite this input",
        ),
        (["frames", *BOX], "frames: frame g.png: the frame is 9x9"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(arguments, complaint, folder):
    (folder / "text.zip").write_text("words")
    (folder / "far.csv").write_text("f1.png,33,41,40,40\nf99.png,1,1,9,9\n")
    (folder / "twice.csv").write_text("f1.png,33,41,40,40\nf1.png,1,1,9,9\n")
    Image.new("L", (9, 9)).save("frames/g.png")
    before = set(folder.iterdir())
    with pytest.raises(Error, match=f"^{complaint}"):
        run(*arguments, "-o", "track.csv")
    assert set(folder.iterdir()) == before


def test_video_mistakes(folder):
    pytest.importorskip("av")
    (folder / "text.mp4").write_text("words")
    with pytest.raises(Error, match=r"^text\.mp4: the file is not a video"):
        run("text.mp4", *BOX)
    with pytest.raises(Error, match=r"^out\.gif: the name of a video must end in"):
        run("frames", *BOX, "--video", "out.gif")


def test_an_annotated_video_has_the_times_and_the_sound_of_its_input():
    times = [0, 40, 80, 200, 240, 280, 320, 360, 400, 410, 420, 440]
    film("in.mkv", [np.dstack([image] * 3) for image in IMAGES], times=times, sound="flac")
    run("in.mkv", *BOX, "--video", "out.mp4", "--keep-sound")
    assert [round(1000 * frame.time) for frame in decoded("out.mp4")] == times
    assert heard("out.mp4") == pytest.approx((0.48, 440), rel=0.05)


def test_an_animation_is_tracked_frame_by_frame(capsys):
    first, *rest = map(Image.fromarray, [*IMAGES, frame()])
    first.save("in.gif", save_all=True, append_images=rest, duration=70)
    run("in.gif", *BOX, "--video", "out.avi")
    assert_follows(capsys.readouterr().out)
    assert len(decoded("out.avi")) == 13


@pytest.mark.parametrize("source", ["frames", "in.mov"])
def test_a_bad_frame_is_named_and_the_track_goes_on(source, folder, capsys):
    (folder / "frames/f5.PNG").write_text("words")
    film("in.mov", [np.dstack([image] * 3) for image in [*IMAGES, frame()]], "png", "rgb24")
    spoil("in.mov", 5)
    assert run(source, *BOX, "-o", "track.csv") == 1
    rows = list(csv.DictReader((folder / "track.csv").read_text().splitlines()))
    assert [int(row["frame"]) for row in rows] == [*range(5), *range(6, 13)]
    assert float(rows[-2]["x"]) == pytest.approx(BOXES[-1][0], abs=3.5)
    assert ("f5.PNG" if source == "frames" else "damaged at frame 5") in capsys.readouterr().err


def test_a_folder_of_videos_is_one_sequence(folder):
    (folder / "clips").mkdir()
    colour = [np.dstack([image] * 3) for image in [*IMAGES, frame()]]
    film("clips/9.mp4", colour[:5])
    film("clips/10.mkv", colour[5:])
    for _ in range(2):  # its own video is no input
        assert not run("clips", *BOX, "-o", "track.csv", "--video", "clips/out.mp4")
    assert_follows(text := (folder / "track.csv").read_text())
    assert "\n5,10.mkv#0," in text
    assert [each.time for each in decoded("clips/out.mp4")] == pytest.approx(np.arange(13) / 25)


def test_a_video_beside_images_is_named(capsys):
    film("frames/source.mp4", [np.dstack([IMAGES[0]] * 3)])
    assert run("frames", *BOX) == 1
    printed = capsys.readouterr()
    assert_follows(printed.out)
    assert "but not source.mp4" in printed.err
