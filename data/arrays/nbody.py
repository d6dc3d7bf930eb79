"""Gravitating bodies, all pairs, by the semi-implicit Euler method."""

import numpy as np


def nbody(position, velocity, mass, dt, steps):
    position, velocity = position.copy(), velocity.copy()
    for _ in range(steps):
        offset = position[None, :, :] - position[:, None, :]
        squared = (offset**2).sum(axis=2) + 0.01
        weight = mass[None, :] * squared**-1.5
        velocity += dt * (offset * weight[:, :, None]).sum(axis=1)
        position += dt * velocity
    return position, velocity


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    n = int(500 * scale)
    return rng.normal(size=(n, 3)), rng.normal(size=(n, 3)), rng.random(n) / n, 0.01, 8
