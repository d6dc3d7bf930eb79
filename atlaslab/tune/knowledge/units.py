"""Times, energies and sizes as text."""

from collections.abc import Mapping


def format_seconds(seconds: float) -> str:
    return _prefixed(seconds, "s")


def format_joules(joules: float) -> str:
    return _prefixed(joules, "J")


def format_sizes(sizes: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={value:.10g}" for name, value in sizes.items())


def _prefixed(amount: float, unit: str) -> str:
    amount = float(f"{amount:.3g}")
    for prefix, scale in (("", 1), ("m", 1e-3), ("µ", 1e-6)):
        if abs(amount) >= scale:
            return f"{amount / scale:,g} {prefix}{unit}"
    return f"{amount * 1e9:.3g} n{unit}"
