"""Local graph clustering: approximate PageRank by pushing from a frontier."""

import numpy as np
import scipy.sparse as sp


def pr_nibble(indptr, indices, seeds, alpha, epsilon):
    n = len(indptr) - 1
    ranks = np.zeros((len(seeds), n))
    for k in range(len(seeds)):
        rank = np.zeros(n)
        residual = np.zeros(n)
        residual[seeds[k]] = 1.0
        while True:
            degree = indptr[1:] - indptr[:-1]
            frontier = np.where((residual >= epsilon * degree) & (degree > 0))[0]
            if len(frontier) == 0:
                break
            pushed = residual.copy()
            rank[frontier] += 2 * alpha / (1 + alpha) * residual[frontier]
            pushed[frontier] = 0.0
            for node in frontier:
                neighbours = indices[indptr[node] : indptr[node + 1]]
                pushed[neighbours] += (1 - alpha) / (1 + alpha) * residual[node] / degree[node]
            residual = pushed
        ranks[k] = rank
    return ranks


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    n = int(20_000 * scale)
    tails = np.repeat(np.arange(n), 5)
    heads = (tails + rng.integers(1, 200, len(tails))) % n
    edges = sp.csr_array((np.ones(len(tails)), (tails, heads)), shape=(n, n))
    graph = (edges + edges.T).tocsr()
    return graph.indptr, graph.indices, rng.integers(0, n, 20), 0.15, 1e-5
