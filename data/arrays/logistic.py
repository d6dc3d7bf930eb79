"""Logistic regression by gradient descent, with its loss at each step."""

import numpy as np


def logistic(features, labels, rate, decay, steps):
    weights = np.zeros(features.shape[1])
    losses = np.zeros(steps)
    for step in range(steps):
        p = 1.0 / (1.0 + np.exp(-(features @ weights)))
        losses[step] = -np.mean(labels * np.log(p) + (1 - labels) * np.log(1 - p))
        gradient = features.T @ (p - labels) / len(labels) + decay * weights
        weights -= rate * gradient
    return weights, losses


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(int(50_000 * scale), 16))
    labels = features @ rng.normal(size=16) + rng.normal(size=len(features)) > 0
    return features, labels.astype(float), 0.5, 1e-3, 40
