"""A network's last layers in single precision: normalise, GELU, softmax, cross-entropy."""

import numpy as np


def softmax(x, gain, bias, targets):
    mean = x.mean(axis=1, keepdims=True)
    variance = x.var(axis=1, keepdims=True)
    h = (x - mean) / np.sqrt(variance + 1e-5) * gain + bias
    h = 0.5 * h * (1 + np.tanh(0.7978845608 * (h + 0.044715 * h * h * h)))
    e = np.exp(h - h.max(axis=1, keepdims=True))
    p = e / e.sum(axis=1, keepdims=True)
    return p, -np.log(p[np.arange(len(p)), targets]).mean()


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    rows, columns = int(4000 * scale), 1000
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    gain, bias = rng.standard_normal((2, columns), dtype=np.float32)
    return x, gain, bias, rng.integers(0, columns, rows)
