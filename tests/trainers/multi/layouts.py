import numpy as np


def xor(side=3, per_blob=60, seed=0):
    """Blobs on a grid, with the diagonal positive. Also each point's column of the grid."""
    cells = np.repeat(np.indices((side, side)).reshape(2, -1).T, per_blob, axis=0)
    points = cells + np.random.default_rng(seed).normal(0, 0.12, cells.shape)
    return points, cells[:, 0] == cells[:, 1], cells[:, 0]
