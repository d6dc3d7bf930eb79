"""When each node's readings changed: the split that two Gaussians explain best."""

import numpy as np


def changepoint(readings, margin):
    nodes, length = readings.shape
    times = np.zeros(nodes, dtype=np.int64)
    gains = np.zeros(nodes)
    for node in range(nodes):
        series = readings[node]
        for t in range(margin, length - margin):
            whole = length * np.log(np.mean((series - series.mean()) ** 2))
            before, after = series[:t], series[t:]
            left = t * np.log(np.mean((before - before.mean()) ** 2))
            right = (length - t) * np.log(np.mean((after - after.mean()) ** 2))
            if whole - left - right > gains[node]:
                gains[node] = whole - left - right
                times[node] = t
    return times, gains


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    nodes, length = max(2, int(24 * scale)), 500
    shifted = np.arange(length) >= rng.integers(50, length - 50, (nodes, 1))
    return rng.normal(size=(nodes, length)) + shifted, 10
