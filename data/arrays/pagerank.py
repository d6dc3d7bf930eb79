"""PageRank by power iteration."""

import numpy as np
import scipy.sparse as sp


def pagerank(links, damping, tolerance):
    n = links.shape[0]
    out = links @ np.ones(n)
    rank = np.full(n, 1.0 / n)
    for _ in range(100):
        share = np.where(out > 0, rank / np.maximum(out, 1.0), 0.0)
        stranded = rank[out == 0].sum()
        new = damping * (links.T @ share + stranded / n) + (1 - damping) / n
        change = np.abs(new - rank).sum()
        rank = new
        if change < tolerance:
            break
    return rank


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    n = int(100_000 * scale)
    tails, heads = rng.integers(0, n, 4 * n), (n * rng.random(4 * n) ** 2).astype(int)
    return sp.csr_array((np.ones(4 * n), (tails, heads)), shape=(n, n)), 0.85, 1e-12
