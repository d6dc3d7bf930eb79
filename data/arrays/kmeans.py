"""Lloyd's k-means."""

import numpy as np


def kmeans(points, k, steps):
    centres = points[:k].copy()
    labels = np.zeros(len(points), dtype=np.int64)
    for _ in range(steps):
        distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
        labels = np.argmin(distances, axis=1)
        for j in range(k):
            members = points[labels == j]
            if len(members) > 0:
                centres[j] = members.sum(axis=0) / len(members)
    return centres, labels


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    n = int(20_000 * scale)
    return rng.normal(size=(n, 8)) + 3 * rng.normal(size=(10, 8))[rng.integers(0, 10, n)], 10, 8
