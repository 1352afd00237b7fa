"""More positives to fit a prefilter to. The model labels them, so they cost nothing but time.

They never enter a trial, so a poor likeness can cost speed but not the bound.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from stumpc.compiler.pipeline import interpret
from stumpc.formats.images import ImageLike, grey
from stumpc.model import All, Model, reference
from stumpc.optimiser.photos import Find
from stumpc.optimiser.traffic import Array
from stumpc.progress import Report
from stumpc.trainers.augment.camera import expose, greys, turning, warped

_STAGES = 0.85  # a near miss passes this share of a cascade's stages
_PHOTOS, _VIEWS, _VIEW_SIDE, _HITS_A_VIEW = 60, 1200, 640, 30
_GENTLE = 0.4  # the share of views that keep the objects upright
_SHIFT, _CLUTTER = 0.7, 0.4


def from_photos(
    model: Model, finds: Sequence[Find], count: int, rng: np.random.Generator, report: Report
) -> Array:
    """Up to `count` hits and near misses in warped views of the photos.

    The faintest detections are the ones at risk, and a few photos hold too few of them.
    """
    if isinstance(rule := model.rule, All):
        model = replace(model, rule=All(rule.rules[: round(_STAGES * len(rule.rules))]))
    detector, total = interpret(model), 0
    found: list[Array] = []
    # A random order in which the larger photos tend to come first.
    order = np.argsort(rng.exponential(size=len(finds)) / [find.windows + 1 for find in finds])
    pictures = [_picture(finds[index].photo) for index in order[:_PHOTOS]]
    while len(found) < _VIEWS and total < count:
        report("Mining look-alikes", max(len(found) / _VIEWS, total / count), 1)
        scan = detector.scan(_view(pictures[len(found) % len(pictures)], rng))
        found.append(
            scan.patches(scan.hits[np.sort(rng.permutation(len(scan.hits))[:_HITS_A_VIEW])])
        )
        total += len(found[-1])
    return np.concatenate(found)


def from_patches(
    model: Model, patches: Array, clutter: Array, count: int, rng: np.random.Generator
) -> Array:
    """Copies that are mirrored, moved by part of a pixel, faintly overlaid, and still accepted."""
    copies = patches[rng.integers(len(patches), size=count)].astype(np.float32)
    copies[::2] = copies[::2, :, ::-1]
    across, down, strength = rng.uniform(-1, 1, (3, count, 1, 1)).astype(np.float32)
    for axis, moves in ((1, down), (2, across)):
        places = np.arange(copies.shape[axis])
        after, before = (copies.take(places + step, axis, mode="clip") for step in (1, -1))
        copies += _SHIFT * np.abs(moves) * (np.where(moves > 0, after, before) - copies)
    overlay = clutter[rng.integers(len(clutter), size=count)].astype(np.float32)
    overlay -= overlay.mean((1, 2), keepdims=True)
    contrast = copies.std((1, 2), keepdims=True) / (overlay.std((1, 2), keepdims=True) + 1)
    copies += _CLUTTER * strength * contrast * overlay
    pixels = copies.clip(0, 255).round().astype(np.uint8)
    return np.asarray(pixels[reference.evaluate(model, pixels).accepted])


def _picture(photo: ImageLike) -> Array:
    picture = Image.fromarray(grey(photo))
    picture.thumbnail((3 * _VIEW_SIDE, 3 * _VIEW_SIDE))
    return np.asarray(picture)


def _view(picture: Array, rng: np.random.Generator) -> Array:
    """A gentle warp keeps the objects and makes some faint. A wild one makes new clutter."""
    gentle = rng.random() < _GENTLE
    turn = rng.uniform(-1, 1) * (0.35 if gentle else np.pi)
    zoom = np.exp(rng.uniform(-0.4, 0.2) + rng.uniform(-0.15, 0.15, 2)) * (rng.choice((-1, 1)), 1)
    whole = np.array(picture.shape[::-1])
    size = np.minimum(whole, _VIEW_SIDE)
    centre = whole / 2 + (whole - size) * rng.uniform(-0.5, 0.5, 2)
    view = warped(picture, centre, turning(turn) * zoom, (int(size[0]), int(size[1])))
    expose(view, 1, True, rng)
    return greys(view) if gentle or rng.random() < 0.5 else ~greys(view)
