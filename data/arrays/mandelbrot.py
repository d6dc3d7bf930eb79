"""Escape times of the Mandelbrot set, with a mask of the points still in play."""

import numpy as np


def mandelbrot(xs, ys, steps):
    c = xs[None, :] + 1j * ys[:, None]
    z = np.zeros_like(c)
    counts = np.zeros(c.shape, dtype=np.int64)
    for _ in range(steps):
        alive = np.abs(z) <= 2.0
        z[alive] = z[alive] ** 2 + c[alive]
        counts += alive
    return counts


def inputs(scale=1.0):
    return np.linspace(-2.0, 0.6, int(500 * scale)), np.linspace(-1.2, 1.2, int(400 * scale)), 40
