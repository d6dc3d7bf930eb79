"""Conway's game of life on a torus."""

import numpy as np


def life(board, steps):
    for _ in range(steps):
        column = board + np.roll(board, 1, axis=0) + np.roll(board, -1, axis=0)
        around = column + np.roll(column, 1, axis=1) + np.roll(column, -1, axis=1) - board
        board = ((around == 3) | ((board == 1) & (around == 2))).astype(board.dtype)
    return board


def inputs(scale=1.0):
    side = int(512 * scale)
    return np.random.default_rng(0).integers(0, 2, (side, side)), 30
