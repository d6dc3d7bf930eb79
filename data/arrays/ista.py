"""Local graph clustering: l1-regularised PageRank by iterative soft thresholding."""

import numpy as np
import scipy.sparse as sp


def ista(adjacency, seeds, alpha, rho, steps):
    n = adjacency.shape[0]
    degree = adjacency @ np.ones(n)
    ranks = np.zeros((len(seeds), n))
    for k in range(len(seeds)):
        start = np.zeros(n)
        start[seeds[k]] = 1.0
        q = np.zeros(n)
        for _ in range(steps):
            spread = (adjacency @ (q / np.sqrt(degree))) / np.sqrt(degree)
            gradient = (1 + alpha) / 2 * q - (1 - alpha) / 2 * spread
            gradient = gradient - alpha * start / np.sqrt(degree)
            q = np.maximum(q - gradient - rho * alpha * np.sqrt(degree), 0.0)
        ranks[k] = q * np.sqrt(degree)
    return ranks


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    n = int(20_000 * scale)
    tails = np.repeat(np.arange(n), 4)
    heads = (tails + rng.integers(1, 50, len(tails))) % n
    edges = sp.csr_array((np.ones(len(tails)), (tails, heads)), shape=(n, n))
    return (edges + edges.T).tocsr(), rng.integers(0, n, 8), 0.15, 1e-5, 40
