"""Samples as points in a plain space, first clusters among them, and pictures of clusters."""

import warnings
from typing import Literal

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from stumpc.model.samples import Cells, Rows, Samples
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.multi.mixture import Mixture
from stumpc.trainers.multi.openmp import on_one_thread

Start = Literal["mixture", "k-means", "random"]

_PICTURE_HEIGHT = 96


def points(samples: Samples) -> Array:
    """Coordinates in which distance means something: no column or brightness dominates."""
    values = (
        samples.data.reshape(-1, len(samples)).T if isinstance(samples, Cells) else samples.flat()
    )
    axis = 0 if isinstance(samples, Rows) else 1
    centred = values - values.mean(axis, keepdims=True)
    deviation = centred.std(axis, keepdims=True)
    return np.asarray(centred / np.where(deviation > 0, deviation, 1))


def random_start(points: Array, count: int, rng: np.random.Generator) -> Array:
    return rng.permutation(len(points)) % count


def k_means_start(points: Array, count: int, rng: np.random.Generator) -> Array:
    """With fewer distinct points than clusters, some clusters start empty."""
    with on_one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(min(count, len(points)), n_init=3, random_state=rng.integers(2**31))
        return np.asarray(means.fit_predict(points))


def mixture_start(points: Array, count: int, rng: np.random.Generator) -> Array:
    """K-means mostly parts pictures by their lighting; full covariances part them by shape."""
    mixture = Mixture(points, shares_of(k_means_start(points, count, rng), count))
    mixture.settle(points)
    return np.asarray(mixture.gates(mixture.project(points)).argmax(0))


STARTS = {"mixture": mixture_start, "k-means": k_means_start, "random": random_start}


def shares_of(clusters: Array, count: int) -> Array:
    """As [view, sample]: 1 in each sample's own cluster, and 0 elsewhere."""
    return np.eye(count)[:, clusters]


def centres_of(samples: Array, clusters: Array, count: int) -> Array:
    """The mean sample of each cluster. An empty cluster takes the mean of all."""
    groups = (samples[clusters == cluster] for cluster in range(count))
    return np.array([(group if len(group) else samples).mean(0) for group in groups])


def picture_of(centres: Array) -> Image.Image:
    """The patches side by side, each enlarged and stretched to full contrast."""
    low, high = centres.min((1, 2), keepdims=True), centres.max((1, 2), keepdims=True)
    stretched = (centres - low) * 255 / np.maximum(high - low, 1e-9)
    strip = np.hstack([*np.pad(stretched, ((0, 0), (0, 0), (0, 1)), constant_values=255)])[:, :-1]
    zoom = max(_PICTURE_HEIGHT // len(strip), 1)
    return Image.fromarray(strip.round().astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1))
