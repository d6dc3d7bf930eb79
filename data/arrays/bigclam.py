"""Overlapping communities: gradient ascent on each node's affiliations in turn."""

import numpy as np
import scipy.sparse as sp


def bigclam(indptr, indices, start, rate, steps):
    strength = start.copy()
    total = strength.sum(axis=0)
    for _ in range(steps):
        for node in range(len(strength)):
            near = strength[indices[indptr[node] : indptr[node + 1]]]
            apart = np.exp(-np.clip((near * strength[node]).sum(axis=1), 1e-3, 15.0))
            pull = (near * (apart / (1.0 - apart))[:, None]).sum(axis=0)
            push = total - strength[node] - near.sum(axis=0)
            moved = np.maximum(strength[node] + rate * np.clip(pull - push, -10.0, 10.0), 0.0)
            total += moved - strength[node]
            strength[node] = moved
    return strength


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    n = int(3000 * scale)
    tails = np.repeat(np.arange(n), 8)
    heads = (tails + rng.integers(1, 60, len(tails))) % n
    edges = sp.csr_array((np.ones(len(tails)), (tails, heads)), shape=(n, n))
    graph = (edges + edges.T).tocsr()
    return graph.indptr, graph.indices, 0.1 * rng.random((n, 32)), 0.001, 4
