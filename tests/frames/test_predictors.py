"""The models and the scoring, on made-up streams."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.frames.miner import Limits, Miner
from atlaslab.frames.predictors.baselines import MostFrequent, Oracle
from atlaslab.frames.predictors.cbow import Cbow
from atlaslab.frames.predictors.model import SILENT, Targets
from atlaslab.frames.predictors.table import Table
from atlaslab.frames.scoring import FAILURE, HOST, SUCCESS, UNOPTIMIZED, Policy, Score
from atlaslab.frames.stream import BREAK, pieces
from tests.frames.streams import expand, make_stream, repeat_lists, singly, size_lists

# Paths 1 and 2 go round a loop and leave it; 3 and 4 start elsewhere, and 3 enters the loop.
LOOP = {"starts": [0, 0, 1, 1], "enters": [-1, -1, 0, -1]}


def train(name, stream, length, top=5, **options):
    miner = Miner()
    ranking = miner.rank(stream, length, top, Limits())
    rows = ranking.rows[:top].astype(np.int64)
    targets = Targets(
        rows, stream.starts[rows[:, 0]], ranking.sizes[:top], np.ones(len(rows), bool)
    )
    if name == "cbow":
        pytest.importorskip("torch")
        return targets, Cbow(targets, stream, miner.grams(stream, 1), **options)
    if name == "most-frequent":
        return targets, MostFrequent(targets, stream, ranking.counts[:top])
    return targets, Table(targets, stream, **options) if name == "table" else Oracle(targets)


def replay(targets, model, stream, policy=None, size=1 << 16, **shape):
    """The score, and the guess and the confidence at every path."""
    score = Score(targets, stream, policy or Policy(model.threshold, model.budget))
    session, guesses = model.start(stream), []
    for piece in pieces(stream, targets.shape()._replace(**shape), size):
        guessed = session.predict(piece)
        score.read(piece, guessed)
        own = piece.weights[: piece.stop] * (piece.symbols[: piece.stop] != BREAK)
        guesses += np.repeat(np.column_stack(guessed), own, axis=0).tolist()
    return score, guesses


def tosses(seed):
    return make_stream(singly(np.random.default_rng(seed).integers(1, 3, 100_000)))


def shares(targets, model, stream, policy=None):
    return replay(targets, model, stream, policy)[0].instructions / stream.instructions


def score_by_brute_force(history, stream, targets, guesses, threshold):
    modes, launches = [0] * 4, np.zeros((len(targets.ids), 4), int)
    guesses = iter(guesses)
    guesses = [next(guesses) if symbol != BREAK else (SILENT, 0) for symbol in history]
    at = 0
    while at < len(history):
        (guess, confidence), start = guesses[at], stream.starts[history[at]]
        guess, mode, span = int(guess), HOST, 1
        if start in targets.starts and guess != SILENT:
            if confidence < threshold:
                mode = UNOPTIMIZED
            elif guess >= 0 and targets.starts[guess] == start:
                coming = [*history[at:], *[BREAK] * targets.length]
                wrong = [i for i, path in enumerate(targets.ids[guess]) if path != coming[i]]
                mode, span = (FAILURE, wrong[0] + 1) if wrong else (SUCCESS, targets.length)
                launches[guess, mode] += 1
        modes[mode] += stream.sizes[history[at : at + span]].sum()
        at += span
    return modes, launches.tolist()


@given(repeat_lists, size_lists, st.integers(1, 6), st.sampled_from(["table", "most-frequent"]))
def test_scoring_agrees_with_brute_force(entries, sizes, length, name):
    stream = make_stream(entries, sizes, chunk=3, **LOOP)
    targets, model = train(name, stream, length)
    score, guesses = replay(targets, model, stream, Policy(0.4), size=37)
    expected = score_by_brute_force(expand(entries), stream, targets, guesses, 0.4)
    assert (score.instructions.tolist(), score.launches.tolist()) == expected
    assert score.instructions.sum() == stream.instructions


@given(repeat_lists, size_lists, st.integers(1, 6), st.integers(1, 6))
def test_the_oracle_reaches_the_coverage_without_a_failure(entries, sizes, length, top):
    stream = make_stream(entries, sizes, **LOOP)
    covered = [0, *Miner().rank(stream, length, top, Limits()).covered[:top]][-1]
    score, _ = replay(*train("oracle", stream, length, top), stream, size=50)
    assert score.instructions.tolist() == [covered, 0, 0, stream.instructions - covered]


@given(repeat_lists, st.integers(1, 6))
def test_skipping_through_a_repeat_changes_no_guess(entries, length):
    stream = make_stream(entries * 3, [1] * 4, **LOOP)
    trained = train("table", stream, length)
    assert replay(*trained, stream, size=41)[1] == replay(*trained, stream, tail=1000)[1]


@pytest.mark.parametrize("name", ["table", "cbow", "most-frequent"])
def test_a_guess_depends_only_on_the_past_and_the_block_reached(name):
    lesson = [(3, 1), (1, 70), (2, 1), (3, 1), (1, 3), (2, 1), (4, 2)] * 20
    trained = train(name, make_stream(lesson, **LOOP), 3, top=8)

    @given(repeat_lists, repeat_lists, repeat_lists, st.sampled_from([(1, 2), (3, 4)]))
    def check(past, one, other, fork):
        past = lesson[:9] + past
        seen = sum(repeats for symbol, repeats in past if symbol != BREAK) + 1
        futures = (
            [*past, (first, 1), *rest] for first, rest in zip(fork, (one, other), strict=True)
        )
        a, b = (replay(*trained, make_stream(each, [1] * 4, **LOOP))[1] for each in futures)
        np.testing.assert_allclose(a[:seen], b[:seen], atol=1e-5)

    check()


@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize("name", ["table", "cbow", "most-frequent"])
def test_no_predictor_beats_a_fair_coin(name, length):
    score, _ = replay(*train(name, tosses(1), length, top=8), tosses(2), Policy(0))
    held, failed = score.launches[:, [SUCCESS, FAILURE]].sum(axis=0)
    assert held + failed > 10_000
    assert held / (held + failed) == pytest.approx(0.5**length, abs=0.01)


def test_the_budget_holds_failures_down_on_a_coin():
    found = shares(*train("table", tosses(1), 1), tosses(2))
    assert 0.03 < found[FAILURE] < 0.05 and found[UNOPTIMIZED] > 0.85


def test_confidence_is_a_probability():
    def biased(seed):
        return make_stream(singly(1 + (np.random.default_rng(seed).random(50_000) < 0.2)))

    guesses = np.array(replay(*train("table", biased(1), 1), biased(2))[1])
    assert guesses[:, 1].mean() == pytest.approx(0.8, abs=0.02)


def test_the_table_sees_further_back_than_three_paths():
    stream = make_stream([(1, 9), (2, 1), (1, 17), (2, 2)] * 500)
    assert shares(*train("table", stream, 1), stream)[SUCCESS] > 0.999
    assert shares(*train("cbow", stream, 1), stream)[FAILURE] > 0.06


@pytest.mark.parametrize("trips", [lambda turn: 300, lambda turn: 100 + 3 * turn])
def test_the_table_foresees_the_end_of_a_loop_at_a_size_that_it_never_saw(trips):
    def nest(trips):
        turns = [((3, 1), (1, trips(turn)), (2, 1)) for turn in range(200)]
        return make_stream(turns, [1] * 4, **LOOP)

    score, _ = replay(*train("table", nest(lambda turn: 50), 4), nest(trips))
    assert score.launches[:, FAILURE].sum() <= 5


def test_the_table_waits_when_that_lets_a_larger_frame_in():
    stream = make_stream(singly([1, 2, 3] * 3000), [1, 10, 10], starts=[0, 1, 2])
    targets, model = train("table", stream, 2)
    assert shares(targets, model, stream)[SUCCESS] > 0.99  # every frame is on offer
    targets, model = train("table", stream, 2, top=2)
    assert shares(targets, model, stream)[SUCCESS] == pytest.approx(20 / 21, abs=0.005)


def test_only_an_adapting_table_learns_a_new_pattern():
    taught, other = (make_stream([(1, n), (2, 1)] * 2000) for n in (2, 5))
    assert shares(*train("table", taught, 1), other)[SUCCESS] > 0.98
    assert shares(*train("table", taught, 1, adapt=False), other)[SUCCESS] < 0.9


def test_cbow_learns_what_three_paths_can_tell_and_is_silent_outside_its_dictionary():
    cycle = [1, 2, 3, 1, 2, 4, 5, 1, 3, 3, 2]
    stream = make_stream(singly(cycle * 300))
    targets, model = train("cbow", stream, 1)
    assert (model.context, model.vectors.shape[1], model.threshold) == (3, 10, 0.5)
    assert model.fit == model.best_fit == 1
    assert shares(targets, model, stream)[SUCCESS] > 0.99
    assert shares(*train("cbow", stream, 1, dictionary=3), stream)[HOST] >= 4 / 11


def test_a_trillion_repeats_are_predicted_and_counted_exactly():
    stream = make_stream([(3, 1), (1, 10**12), (2, 1)], [1] * 4, **LOOP)
    targets, model = train("table", stream, 8, top=1)
    score, session = Score(targets, stream, Policy(0.9)), model.start(stream)
    for piece in pieces(stream, targets.shape()):
        score.read(piece, session.predict(piece))
    assert score.instructions.sum() == 10**12 + 2
    assert score.instructions[SUCCESS] == 8 * score.launches[0, SUCCESS] > 10**12 - 50


def test_the_table_knows_which_choices_the_callers_of_a_recursion_have_taken():
    # Path 1 skips a choice that is taken, 2 recurses on a free one, 3 starts a call and 4 returns.
    def search(choices):
        paths, calls = [3], [[0, None]]
        while calls:
            call = calls[-1]
            if call[0] == choices:
                paths.append(4)
                calls.pop()
                continue
            choice, call[0] = call[0], call[0] + 1
            if any(choice == outer[1] for outer in calls[:-1]):
                paths.append(1)
            elif coin.random() < 0.35 and len(calls) > 1:
                paths.append(5)  # pruned, so that no two calls go alike
            else:
                call[1] = choice
                paths += [2, 3]
                calls.append([0, None])
        stream = make_stream(singly(paths), starts=[0, 0, 1, 0, 0], enters=[-1, -1, 0, -1, -1])
        return replace(stream, nesting=np.array([0, 0, 0, 1, 2, 0]))

    coin = np.random.default_rng(0)
    trained, stream = search(7), search(8)
    targets, model = train("table", trained, 1, top=1)
    assert targets.ids.tolist() == [[1]]
    score = replay(targets, model, stream, Policy(0.9))[0]
    assert score.launches[0, SUCCESS] > 0.97 * stream.counts[1]
    assert score.launches[0, FAILURE] < 0.01 * stream.counts[1]
