"""Non-negative factors of a sparse table of counts, by multiplicative updates."""

import numpy as np
import scipy.sparse as sp


def factorise(counts, w, h, steps):
    for _ in range(steps):
        ratio = counts.multiply(1.0 / (w @ h + 1e-9))
        w = w * (ratio @ h.T) / h.sum(axis=1)
        ratio = counts.multiply(1.0 / (w @ h + 1e-9))
        h = h * (ratio.T @ w).T / w.sum(axis=0)[:, None]
    return w, h


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    rows, columns = int(2000 * scale), int(1500 * scale)
    counts = sp.csr_matrix(rng.poisson(0.01, (rows, columns)).astype(float))
    return counts, rng.random((rows, 16)) + 0.1, rng.random((16, columns)) + 0.1, 5
