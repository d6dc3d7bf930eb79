"""Heat spreading over a plate, until it settles."""

import numpy as np


def heat(start, tolerance, steps):
    u = start.copy()
    for _ in range(steps):
        old = u.copy()
        u[1:-1, 1:-1] = 0.25 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2])
        if np.sqrt(np.sum((u - old) ** 2)) < tolerance:
            break
    return u


def inputs(scale=1.0):
    plate = np.zeros((int(500 * scale), int(500 * scale)))
    plate[0] = 100.0
    return plate, 1e-3, 60
