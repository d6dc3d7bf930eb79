"""Word mover's distances from one document to many, by Sinkhorn's iteration."""

import numpy as np
import scipy.sparse as sp


def sinkhorn(query, documents, cost, sharpness, steps):
    kernel = np.exp(-sharpness * cost)
    x = np.ones((len(query), documents.shape[1])) / len(query)
    for _ in range(steps):
        u = 1.0 / x
        v = documents.multiply(1.0 / (kernel.T @ u))
        x = (kernel / query[:, None]) @ v
    u = 1.0 / x
    v = documents.multiply(1.0 / (kernel.T @ u))
    return (u * ((kernel * cost) @ v)).sum(axis=0)


def sinkhorn_dense(query, documents, cost, sharpness, steps):
    """The same in NumPy alone, for `documents.toarray()`."""
    kernel = np.exp(-sharpness * cost)
    x = np.ones((len(query), documents.shape[1])) / len(query)
    for _ in range(steps):
        u = 1.0 / x
        v = documents * (1.0 / (kernel.T @ u))
        x = (kernel / query[:, None]) @ v
    u = 1.0 / x
    v = documents * (1.0 / (kernel.T @ u))
    return (u * ((kernel * cost) @ v)).sum(axis=0)


def inputs(scale=1.0, density=0.001):
    rng = np.random.default_rng(0)
    words, count, query_words = int(8000 * scale), int(1000 * scale), 20
    length = max(1, round(words * density))
    rows = np.concatenate([rng.choice(words, length, replace=False) for _ in range(count)])
    columns = np.repeat(np.arange(count), length)
    weights = rng.dirichlet(np.ones(length), count).ravel()
    documents = sp.csr_array((weights, (rows, columns)), shape=(words, count))
    vectors = rng.normal(size=(words, 16))
    cost = np.linalg.norm(vectors[:query_words, None] - vectors, axis=2)
    return rng.dirichlet(np.ones(query_words)), documents, cost, 1.0, 15
