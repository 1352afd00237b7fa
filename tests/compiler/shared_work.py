"""Threads, and an image of over 2^31 pixels, through built libraries. A test sanitizes this."""

import numpy as np

import stumpc
from stumpc.model import reference
from tests.compiler.exports import model_of
from tests.random_models import random_colour_image, random_image, random_samples

rng = np.random.default_rng(0)

detector, image = stumpc.compile(model_of("haar")), random_image(rng, 300, 400)
alone, shared = (detector.scan(image, 1.6, threads=count).hits for count in (1, 4))
assert len(alone) > 100 and alone.tolist() == shared.tolist()

# Untouched pages cost no memory, and a large least size leaves few windows.
side, corner = 47_000, 8_000
vast = np.zeros((side, side), np.uint8)
vast[-corner:, -corner:] = np.kron(image[:80, :80], np.ones((100, 100), np.uint8))
scan = detector.scan(vast, 1.5, min_size=(1200, 1000), threads=4)
assert (scan.hits["y"] + scan.hits["height"]).max() * np.int64(side) > 2**31
assert reference.evaluate(model_of("haar"), scan.patches(scan.hits)).accepted.all()

model = model_of("trees")
rows = random_samples(rng, model, 16_411)
scores = stumpc.compile(model).decision_function(rows, threads=4)
assert np.array_equal(scores, reference.evaluate(model, rows).score)

segmenter, colour = stumpc.compile(model_of("segmenter")), random_colour_image(rng, 181, 367)
assert np.array_equal(*(segmenter.pixel_scores(colour, threads=count) for count in (1, 4)))
print("agreed")
