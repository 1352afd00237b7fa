"""Sequences to track in: public ones, and any number synthesised from photos."""

import csv
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates

from benchmarks.datasets import Pixels, background_paths, data_folder
from stumpc.formats.images import find_images, grey
from stumpc.formats.video import read_frames

GREY = ("david", "faceocc2", "sylvester")  # every fifth frame is labelled, at the first size
TUNED = ("bicycle", "bolt", "book", "dancer", "human7", "motor_rolling")
HELD_OUT = ("bike", "car4", "crossing", "drone", "skiing")
WIDTH, HEIGHT = 320, 240


class Sequence(NamedTuple):
    frames: list[Pixels]
    boxes: dict[int, tuple[float, ...]]  # by frame; a frame without one is unlabelled
    absent: range = range(0)  # the frames that do not show the target


def public(name: str) -> Sequence:
    folder = data_folder() / "tracking" / name
    rows = list(csv.reader((folder / "boxes.csv").read_text().splitlines()))[1:]
    boxes = {int(image.partition(".")[0]): tuple(map(float, box)) for image, *box in rows}
    source = folder / ("frames.zip" if name in GREY else "video.mp4")
    return Sequence([frame.pixels for frame in read_frames(source)], boxes)


def painted_over(clip: Sequence, absent: range) -> Sequence:
    """In these frames, a mirror image of what lies beside the target covers it."""
    frames = list(clip.frames)
    for t in absent:
        (x, y, width, height), frame = clip.boxes[t], frames[t].copy()
        rows = slice(max(int(y - height / 10), 0), int(y + 1.1 * height) + 1)
        left, right = max(int(x - width / 10), 0), min(int(x + 1.1 * width) + 1, frame.shape[1])
        span = right - left
        source = right if right + span <= frame.shape[1] else max(left - span, 0)
        frame[rows, left:right] = frames[t][rows, source : source + span][:, ::-1]
        frames[t] = frame
    return Sequence(frames, {t: box for t, box in clip.boxes.items() if t not in absent}, absent)


def synthetic(seed: int, length: int = 300, vanishes: bool = False) -> Sequence:
    """A piece of a photo, wrapped on a ball that moves, turns, nods and nears before a panning
    scene. The light changes, the camera blurs, and in half of the sequences a card passes in front.
    """
    rng = np.random.default_rng(seed)

    def drift(smoothness: float) -> np.ndarray:
        """A smooth random curve that starts at 0 and stays within 1."""
        curve = gaussian_filter1d(rng.normal(size=3 * length), smoothness)[length : 2 * length]
        return (curve - curve[0]) / abs(curve - curve[0]).max()

    scenes = [path for path in background_paths() if path.name.startswith("scene")]
    scene = _resized(grey(scenes[rng.integers(len(scenes))]), WIDTH + 160, HEIGHT + 120)
    skin, card = _piece(rng, 160), _piece(rng, 90)
    sizes = rng.uniform(45, 90) * np.exp(rng.uniform(0.05, 0.5) * drift(40))
    sizes = sizes[:, None] * (1, rng.uniform(0.85, 1.35))
    centres = np.stack(
        [160 + 85 * drift(14) + 10 * drift(3), 120 + 45 * drift(14) + 6 * drift(3)], 1
    )
    turns = np.stack([drift(15), 0.6 * drift(15), 0.6 * drift(20)], 1) * rng.uniform(0.3, 1.1)
    pans = (np.stack([80 + 79 * drift(25), 60 + 59 * drift(25)], 1)).astype(int)
    gains, slants, shadows = np.exp(0.6 * drift(30) - 0.3), 0.7 * drift(20), 0.7 * drift(12)
    blurs, covered = 0.5 + abs(drift(6)), np.sin(np.linspace(0, 3 * np.pi, length)) ** 4
    absent = range(length // 2, length // 2 + 40) if vanishes else range(0)
    if vanishes:
        centres[absent.stop :, 0] = WIDTH - centres[absent.stop :, 0]
    frames = []
    for t, (left, top) in enumerate(pans):
        frame = scene[top : top + HEIGHT, left : left + WIDTH].astype(np.float32)
        if t not in absent:
            _draw_ball(frame, skin, centres[t], sizes[t], turns[t], (slants[t], shadows[t]))
        if seed % 2 and t not in absent:
            _draw_card(frame, card, centres[t] + sizes[t] * (0.1, 1.3 - covered[t]), sizes[t])
        frame = gaussian_filter(frame * gains[t], blurs[t]) + rng.normal(0, 3, frame.shape)
        frames.append(frame.clip(0, 255).astype(np.uint8))
    boxes = np.hstack([centres - sizes / 2, sizes]).tolist()
    return Sequence(frames, {t: tuple(b) for t, b in enumerate(boxes) if t not in absent}, absent)


def _resized(image: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC))


def _piece(rng: np.random.Generator, side: int) -> Pixels:
    """A square of a photo that has something in its middle."""
    photos = find_images(data_folder() / "photos")
    photo = grey(photos[rng.integers(len(photos))])
    while True:
        size = int(min(photo.shape) * rng.uniform(0.2, 0.5))
        top, left = (rng.integers(limit - size) for limit in photo.shape)
        piece = _resized(photo[top : top + size, left : left + size], side, side)
        if piece[side // 3 : -side // 3, side // 3 : -side // 3].std() > 22:
            return piece


def _draw_ball(frame, skin, centre, size, turn, light) -> None:
    yaw, pitch, roll = turn
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    x, y = x + 0.5 - centre[0], y + 0.5 - centre[1]
    u = (np.cos(roll) * x + np.sin(roll) * y) * 2 / size[0]
    v = (np.cos(roll) * y - np.sin(roll) * x) * 2 / size[1]
    inside = abs(u) ** 2.5 + abs(v) ** 2.5 < 1
    u, v = u[inside], v[inside]
    angles = np.array([np.arcsin(0.95 * v) + pitch, np.arcsin(0.95 * u) + yaw])
    texture = map_coordinates(skin, (angles / 4.4 + 0.5) * len(skin), order=1, mode="mirror")
    frame[inside] = texture * (1 + light[0] * u + light[1] * v / 2)


def _draw_card(frame, card, centre, size) -> None:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    places = np.array([(y - centre[1]) / size[1], (x - centre[0]) / size[0] / 1.2]) + 0.5
    inside = ((places > 0) & (places < 1)).all(0)
    frame[inside] = map_coordinates(card, places[:, inside] * (len(card) - 1), order=1)
