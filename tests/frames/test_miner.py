import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab import AtlasError
from atlaslab.frames.miner import Limits, Miner
from atlaslab.frames.stream import BREAK, Shape, pieces
from tests.frames.streams import (
    cover_by_brute_force,
    expand,
    make_stream,
    rank_by_brute_force,
    repeat_lists,
    singly,
    size_lists,
)


def table(ranking):
    rows = map(tuple, ranking.rows.tolist())
    return list(zip(rows, ranking.counts.tolist(), ranking.sizes.tolist(), strict=True))


@given(repeat_lists, st.integers(1, 9), st.integers(1, 50), st.integers(1, 5))
def test_pieces_hold_every_path_once_however_they_are_cut(entries, chunk, size, period):
    stream = make_stream(entries, [1] * 4, chunk=chunk, starts=[0, 0, 1, 1], enters=[-1, 1, -1, 0])
    history = []
    for piece in pieces(stream, Shape(4, 3, near=2, period=period, lookahead=5), size):
        assert piece.position == len(history)
        assert (piece.weights % period == 1 % period).all()
        own = np.repeat(piece.symbols[: piece.stop], piece.weights[: piece.stop])
        history += own[own != BREAK].tolist()
    assert history == [symbol for symbol in expand(entries) if symbol != BREAK]


@given(repeat_lists, size_lists, st.integers(1, 13), st.integers(1, 40), st.integers(1, 9))
def test_ranking_and_coverage_agree_with_brute_force(entries, sizes, length, top, chunk):
    stream = make_stream(entries, sizes, chunk=chunk)
    history, sizes = expand(entries), stream.sizes.tolist()
    expected = rank_by_brute_force(history, sizes, length)[:top]
    ranking = Miner().rank(stream, length, top, Limits())
    assert table(ranking)[:top] == expected
    for k in {min(each, len(expected)) for each in (1, 3, top)} - {0}:
        grams = [gram for gram, _, _ in expected[:k]]
        assert ranking.covered[k - 1] == cover_by_brute_force(history, sizes, grams)


@given(repeat_lists, size_lists, st.integers(1, 4), st.integers(1, 100))
def test_limits_leave_out_large_frames_and_banned_paths(entries, sizes, length, most):
    stream = make_stream(entries, sizes)
    everything = rank_by_brute_force(expand(entries), stream.sizes.tolist(), length)
    expected = [row for row in everything if row[2] <= most and 2 not in row[0]]
    assert table(Miner().rank(stream, length, 5, Limits(most, frozenset({2}))))[:5] == expected[:5]


def test_a_trillion_repeats_are_counted_exactly():
    stream = make_stream([(1, 1), (2, 10**12 + 1), (3, 1)], [5, 1000, 7])
    ranking = Miner().rank(stream, 7, 1, Limits())
    assert table(ranking)[0] == ((2,) * 7, 10**12 - 5, 7000)
    assert ranking.covered[0] == (10**12 + 1) // 7 * 7000


def test_coverage_outgrows_the_lanes_and_spans_pieces():
    stream = make_stream(singly(np.tile([1, 2, 3], 200_000)), [90_000, 50_000, 70_000])
    assert Miner().rank(stream, 3, 1, Limits()).covered[0] == stream.instructions


def test_too_varied_a_stream_is_sampled_but_counted_exactly():
    random = np.random.default_rng(1)
    noise = random.integers(4, 60, 150_000)
    late = np.tile([1, 2, 3, 2], 5_000)
    entries = [*singly(noise[:70_000]), (60, 10**6), *singly(noise[70_000:]), *singly(late)]
    ranking = Miner(max_nodes=100_000).rank(make_stream(entries), 4, 5, Limits())
    assert not ranking.exhaustive
    assert table(ranking)[:2] == [((60,) * 4, 10**6 - 3, 40), ((1, 2, 3, 2), 5_000, 40)]
    assert ranking.covered[1] == 10 * (10**6 + 20_000)


def test_an_absurd_number_of_frames_is_refused():
    stream = make_stream(singly(np.random.default_rng(0).integers(1, 9, 20_000)))
    with pytest.raises(AtlasError, match="top=4992 or less"):
        Miner().rank(stream, 10, 10**6, Limits())
