import gc
import weakref

import pytest

import atlaslab as al
from tests.frames.runs import PROGRAMS, history, kernel_at
from tests.frames.streams import cover_by_brute_force, rank_by_brute_force


@pytest.fixture(scope="module")
def awkward():
    return al.load(PROGRAMS / "awkward.c").run(5)


def test_the_sieve_has_the_three_paths_of_the_paper(sieve):
    """P1 leads into the inner loop, P2 is that loop, and P3 leads out of it."""
    limit = 10_000
    primes = [p for p in range(2, 101) if all(p % d for d in range(2, p))]
    marks = [len(range(p * p, limit + 1, p)) for p in primes]
    run = sieve.run(limit)
    outer = kernel_at(run, "p * p <= limit")
    counts = {frame.name: frame.count for frame in al.mine_frames(outer, length=1, top=9)}
    assert (counts["P1"], counts["P2"], counts["P3"]) == (25, sum(marks) - 25, 25)
    pairs = al.mine_frames(outer, length=2)
    assert (pairs[0].name, pairs[0].count) == ("P2 P2", sum(marks) - 50)
    assert pairs[0].coverage * pairs.instructions == pytest.approx(
        sum((each - 1) // 2 for each in marks) * pairs[0].size
    )


@pytest.mark.parametrize("length", [1, 3, 10, 14])
def test_a_real_run_with_threads_agrees_with_brute_force(awkward, length):
    order = [path or 0 for path in history(awkward)]
    sizes = dict(zip(awkward.paths.id.tolist(), awkward.paths.size.tolist(), strict=True))
    expected = rank_by_brute_force(order, sizes, length)[:6]
    frames = al.mine_frames(awkward, length, top=6)
    assert [(frame.paths, frame.count, frame.size) for frame in frames] == expected
    covered = cover_by_brute_force(order, sizes, [paths for paths, _, _ in expected])
    assert frames.coverage == covered / awkward.instructions
    assert sum(frame.coverage for frame in frames) == pytest.approx(frames.coverage)


def test_all_single_paths_cover_everything(awkward):
    assert al.mine_frames(awkward, length=1, top=10**6).coverage == 1


def test_other_lengths_and_tops_do_not_read_the_trace_again(sieve, monkeypatch):
    run = sieve.run(3000)
    al.mine_frames(run)
    monkeypatch.setattr(al.Run, "replay", None)
    table = al.mine_frames(run, length=7, top=32).by_length()
    assert list(table.index) == list(range(1, 11)) and table["size"].is_monotonic_increasing


def test_a_cap_on_operations_lets_smaller_frames_in(awkward):
    largest = max(frame.size for frame in al.mine_frames(awkward))
    capped = al.mine_frames(awkward, max_operations=largest - 1)
    assert len(capped) == 5 and all(frame.size < largest for frame in capped)
    assert not al.mine_frames(awkward, length=9, max_operations=1)


def test_frames_that_print_are_marked_and_can_be_left_out(pattern):
    run = pattern.run(10, 3, 1)
    marked = al.mine_frames(run)[0]
    assert marked.effect == "It calls printf, which does input or output (pattern.c:20)."
    assert marked.effect in repr(marked)
    assert not any(frame.effect for frame in al.mine_frames(run, reversible=True))


def test_each_kind_of_effect_has_its_reason(awkward):
    reasons = " ".join(frame.effect or "" for frame in al.mine_frames(awkward, 2, top=1000))
    for words in ("calls longjmp", "calls qsort", "returns into a library", "calls pthread_join"):
        assert words in reasons
    assert not any(harmless in reasons for harmless in ("sqrt", "volatile", "assembly"))


def test_a_saved_run_gives_the_same_frames(awkward, tmp_path):
    awkward.save(tmp_path / "run.atlas")
    opened = al.mine_frames(al.open(tmp_path / "run.atlas"), 3)
    assert opened.to_pandas().equals(al.mine_frames(awkward, 3).to_pandas())


def test_mining_does_not_keep_a_run_alive(sieve):
    run = sieve.run(100)
    al.mine_frames(run)
    alive = weakref.ref(run)
    del run
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    "options",
    [{"length": 0}, {"length": 2.5}, {"length": 129}, {"top": -1}, {"max_operations": "9"}],
)
def test_bad_options_are_named(awkward, options):
    with pytest.raises(al.AtlasError, match=f"{next(iter(options))} is .* whole number"):
        al.mine_frames(awkward, **options)


def test_other_sources_are_refused(awkward, sieve):
    with pytest.raises(al.AtlasError, match="a run or one kernel, not Kernels"):
        al.mine_frames(al.find_kernels(awkward))
    with pytest.raises(al.AtlasError, match="no trace"):
        al.mine_frames(sieve.run(100, trace=False))


def test_reversible_frames_never_return_into_a_library(awkward):
    frames = al.mine_frames(awkward, 2, top=1000, reversible=True)
    assert frames and not any(frame.effect for frame in frames)


def test_the_wrong_thing_in_place_of_frames_is_explained(awkward):
    frames = al.mine_frames(awkward)
    with pytest.raises(al.AtlasError, match="one frame, not Frames"):
        al.extract(frames)
    with pytest.raises(al.AtlasError, match="frames, not Run"):
        al.compare_regions(awkward)
    with pytest.raises(al.AtlasError, match="no frame 5"):
        al.train_predictor(frames, only=[5])
