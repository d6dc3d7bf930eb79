"""Counts, speed-ups, times, energies and amounts of memory as text."""

_SMALL = (("", 1), ("m", 1e-3), ("µ", 1e-6), ("n", 1e-9), ("p", 1e-12), ("f", 1e-15))


def counted(count: int, noun: str) -> str:
    """1 block, 1,200 blocks"""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_speedup(ratio: float) -> str:
    """0.85×, 1.00×, 12.6×, 1,423×"""
    size = float(f"{ratio:.3g}")
    return f"{ratio:,.{2 if size < 10 else 1 if size < 100 else 0}f}×"


def format_seconds(seconds: float) -> str:
    """12.3 ms"""
    return _prefixed(seconds, "s", _SMALL[:4])


def format_joules(joules: float) -> str:
    """4.5 pJ"""
    return _prefixed(joules, "J", _SMALL)


def format_bytes(size: int) -> str:
    """1.05 MB"""
    return _prefixed(size, "B", (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1)))


def _prefixed(amount: float, unit: str, scales: tuple[tuple[str, float], ...]) -> str:
    # Rounding comes first, so that 999.6 ms is 1 s.
    amount = float(f"{amount:.3g}")
    prefix, scale = next((each for each in scales if abs(amount) >= each[1]), scales[-1])
    return f"{amount / scale:,g} {prefix}{unit}"
