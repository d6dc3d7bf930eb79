"""Paths as vectors, in which paths that keep the same company lie close together."""

import numpy as np
import pandas as pd

from atlaslab.frames.mining import miner_of, place_of
from atlaslab.frames.predictors.cbow import Cbow
from atlaslab.frames.predictors.model import Model
from atlaslab.frames.scope import Scope

PATHS = 20
WINDOW = 4


def embeddings(scope: Scope, model: Model) -> pd.DataFrame:
    """A row for each path, with its `vector` and that vector's two principal components."""
    stream = scope.stream
    if isinstance(model, Cbow):
        symbols, vectors = stream.symbols(model.ids), model.vectors
    else:
        symbols = np.argsort(-stream.counts, kind="stable")[:PATHS]
        symbols = symbols[stream.counts[symbols] > 0]
        vectors = _company(scope, symbols)
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    left, spread, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
    x, y = np.pad(left * spread, ((0, 0), (0, 2))).T[:2]
    paths = scope.run.paths
    return pd.DataFrame(
        {
            "path": stream.ids[symbols],
            "place": [
                place_of(scope.run, [*paths.blocks(s - 1), paths.origin[s - 1]]) for s in symbols
            ],
            "count": stream.counts[symbols],
            "x": x,
            "y": y,
            "vector": list(vectors),
        },
        index=pd.Index(list(map(scope.name_of, stream.ids[symbols].tolist())), name="name"),
    )


def _company(scope: Scope, symbols: np.ndarray) -> np.ndarray:
    """For each path, the root of how often each other path runs near it."""
    grams = miner_of(scope).grams(scope.stream, WINDOW)
    words = np.full(len(scope.stream.ids), len(symbols))
    words[symbols] = np.arange(len(symbols))
    together = np.zeros((len(symbols) + 1,) * 2)
    for length in range(2, WINDOW + 1):
        counts = grams.counts(length)
        rows = words[grams.spell(length, np.arange(len(counts)))]
        np.add.at(together, (rows[:, 0], rows[:, -1]), counts)
    return np.sqrt(together + together.T)[:-1]
