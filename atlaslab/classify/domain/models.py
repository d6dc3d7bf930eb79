"""The two models as plain arrays, which run on numpy alone."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from atlaslab.classify.domain.features import pooled

FILE = Path(__file__).with_name("model.npz")
Weights = Mapping[str, np.ndarray]


def probabilities(model: Weights, sequences: np.ndarray) -> np.ndarray:
    """[run, domain]. A model is an LSTM if it has recurrent weights, and else the baseline."""
    rows = standardised(model, sequences if "recurrent" in model else pooled(sequences))
    rows = _last_state(model, rows) if "recurrent" in model else rows
    return softmax((rows @ model["weights"].T + model["bias"]) / model.get("temperature", 1))


def standardised(model: Weights, rows: np.ndarray) -> np.ndarray:
    # What no training program came near must not outweigh all the rest.
    return ((rows - model["mean"]) / model["scale"]).clip(-5, 5)


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _last_state(model: Weights, sequences: np.ndarray) -> np.ndarray:
    hidden = cell = np.zeros((len(sequences), model["recurrent"].shape[1]))
    for rows in sequences.swapaxes(0, 1):
        gates = rows @ model["input"].T + hidden @ model["recurrent"].T + model["gate_bias"]
        admit, keep, _, show = np.split(0.5 + 0.5 * np.tanh(gates / 2), 4, axis=1)
        cell = keep * cell + admit * np.tanh(np.split(gates, 4, axis=1)[2])
        hidden = show * np.tanh(cell)
    return hidden
