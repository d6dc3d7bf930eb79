"""Prices of European calls and puts."""

import numpy as np


def normal_cdf(x):
    k = 1.0 / (1.0 + 0.2316419 * np.abs(x))
    series = 1.781477937 + k * (-1.821255978 + k * 1.330274429)
    series = k * (0.31938153 + k * (-0.356563782 + k * series))
    tail = np.exp(-0.5 * x * x) / np.sqrt(2 * np.pi) * series
    return np.where(x > 0, 1.0 - tail, tail)


def black_scholes(spot, strike, years, rate, volatility):
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d2)
    put = call - spot + discounted
    return call, put


def inputs(scale=1.0):
    rng = np.random.default_rng(0)
    n = int(1_000_000 * scale)
    return rng.uniform(10, 50, n), rng.uniform(10, 50, n), rng.uniform(0.25, 5, n), 0.02, 0.3
