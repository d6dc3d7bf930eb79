import pytest

from atlaslab.units import counted, format_bytes, format_joules, format_seconds, format_speedup


@pytest.mark.parametrize(
    ("write", "amount", "text"),
    [
        (format_seconds, 0.012345, "12.3 ms"),
        (format_seconds, 0.9996, "1 s"),
        (format_seconds, 4321, "4,320 s"),
        (format_seconds, 2.5e-10, "0.25 ns"),
        (format_joules, 4.5e-12, "4.5 pJ"),
        (format_bytes, 0, "0 B"),
        (format_bytes, 999, "999 B"),
        (format_bytes, 999_600, "1 MB"),
        (format_speedup, 0.8512, "0.85×"),
        (format_speedup, 9.996, "10.0×"),
        (format_speedup, 1423.4, "1,423×"),
    ],
)
def test_three_figures_and_a_prefix(write, amount, text):
    assert write(amount) == text


def test_counted_nouns():
    assert [counted(n, "block") for n in (0, 1, 1200)] == ["0 blocks", "1 block", "1,200 blocks"]
