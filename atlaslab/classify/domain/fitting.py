"""Fitting the report's LSTM, and the baseline: logistic regression on pooled windows."""

import numpy as np

from atlaslab import progress
from atlaslab.checks import require_torch
from atlaslab.classify.domain.corpus import Samples
from atlaslab.classify.domain.features import pooled
from atlaslab.classify.domain.models import Weights, standardised
from atlaslab.classify.domain.result import DOMAINS

_HIDDEN, _EPOCHS, _BATCH = 128, 35, 64


def fit_baseline(samples: Samples) -> Weights:
    from sklearn.linear_model import LogisticRegression

    rows = pooled(samples.sequences)
    scaling = _scaling(rows)
    fitted = LogisticRegression(C=0.05, max_iter=500, class_weight="balanced")
    fitted.fit(standardised(scaling, rows), samples.domains)
    return scaling | {"weights": fitted.coef_, "bias": fitted.intercept_}


def fit_lstm(samples: Samples, epochs: int = _EPOCHS) -> Weights:
    """One layer of 128 units, for 35 epochs. Adam replaces the report's plain descent, which
    needs more samples than there are here."""
    torch = require_torch("Training the LSTM")
    scaling = _scaling(samples.sequences.reshape(-1, samples.sequences.shape[-1]))
    sequences = torch.tensor(standardised(scaling, samples.sequences), dtype=torch.float32)
    domains = torch.tensor(samples.domains)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        lstm = torch.nn.LSTM(sequences.shape[-1], _HIDDEN, batch_first=True)
        last = torch.nn.Linear(_HIDDEN, len(DOMAINS))
        optimizer = torch.optim.Adam([*lstm.parameters(), *last.parameters()], lr=0.003)
        for _ in range(epochs):
            progress.check()
            for rows in torch.randperm(len(domains)).split(_BATCH):
                optimizer.zero_grad()
                scores = last(lstm(sequences[rows])[0][:, -1])
                torch.nn.functional.cross_entropy(scores, domains[rows]).backward()
                optimizer.step()
    weights = {
        "input": lstm.weight_ih_l0,
        "recurrent": lstm.weight_hh_l0,
        "gate_bias": lstm.bias_ih_l0 + lstm.bias_hh_l0,
        "weights": last.weight,
        "bias": last.bias,
    }
    return scaling | {name: tensor.detach().numpy() for name, tensor in weights.items()}


def _scaling(rows: np.ndarray) -> dict[str, np.ndarray]:
    return {"mean": rows.mean(axis=0), "scale": rows.std(axis=0) + 1e-3}
