import subprocess
import sys

import pytest

import atlaslab as al
from atlaslab.frames.scoring import MODES
from tests.frames.runs import history, kernel_at

LOOP = "turn < turns"


def shares(outcome):
    return [getattr(outcome, mode) for mode in MODES]


@pytest.fixture(scope="module")
def periodic(pattern):
    return al.mine_frames(kernel_at(pattern.run(20_000, 7, 1), LOOP), length=2)


@pytest.mark.parametrize("model", ["table", "cbow", "most-frequent", "oracle"])
def test_each_model_accounts_for_every_instruction_of_the_scope(periodic, pattern, model):
    if model == "cbow":
        pytest.importorskip("torch")
    other = pattern.run(30_000, 7, 2)
    predictor = al.train_predictor(periodic, model)
    outcome = predictor.evaluate(other)
    assert sum(shares(outcome)) == pytest.approx(1)
    assert outcome.instructions == pytest.approx(kernel_at(other, LOOP).instructions, abs=20)
    assert outcome.to_pandas().success.sum() == pytest.approx(outcome.success)
    assert (outcome.success > 0.99) == (model in ("table", "oracle"))
    assert shares(predictor.evaluate(other)) == shares(outcome)  # evaluating teaches it nothing
    assert predictor.embeddings().index[0] == periodic[0].name.split()[0]


def test_a_fair_coin_in_a_real_program_is_not_predicted(pattern):
    frames = al.mine_frames(kernel_at(pattern.run(50_000, 0, 1), LOOP), length=1)
    other = pattern.run(50_000, 0, 2)
    assert al.train_predictor(frames, confidence=0).evaluate(other).accuracy == pytest.approx(
        0.5, abs=0.01
    )
    assert al.train_predictor(frames, "oracle").evaluate(other).success > 0.99


def test_the_training_run_is_named_as_such(periodic, pattern):
    predictor = al.train_predictor(periodic)
    for run in (periodic.run, pattern.run(20_000, 7, 1)):
        outcome = predictor.evaluate(run)
        assert outcome.on_training_run and "training run" in repr(outcome)
        assert "trained on" in outcome._repr_mimebundle_()["text/html"]
    assert "training" not in repr(predictor.evaluate(pattern.run(20_001, 7, 1)))


def test_a_run_of_another_program_is_an_error(periodic, sieve):
    with pytest.raises(al.AtlasError, match="another program"):
        al.train_predictor(periodic).evaluate(sieve.run(100))


def test_a_kernel_that_the_other_run_never_reaches_is_an_error(pattern):
    frames = al.mine_frames(kernel_at(pattern.run(12345, 2, 1), "extra < 2000"))
    with pytest.raises(al.AtlasError, match="never ran in that run"):
        al.train_predictor(frames).evaluate(pattern.run(10, 2, 1))


def test_a_branch_that_training_never_took_is_still_in_the_scope(pattern):
    frames = al.mine_frames(kernel_at(pattern.run(1000, 1, 1), LOOP))
    outcome = al.train_predictor(frames).evaluate(pattern.run(1000, 2, 1))
    assert outcome.paths == 1000 and outcome.success == 0


def test_marked_and_excluded_frames_are_never_launched(pattern, periodic):
    printing = al.mine_frames(pattern.run(10, 3, 1), top=1)
    assert al.train_predictor(printing, "oracle").evaluate(printing.run).host == 1
    outcome = al.train_predictor(periodic, only=[1]).evaluate(periodic.run)
    assert [rank for rank, count in enumerate(outcome.invocations) if count] == [1]


def test_no_frames_leave_everything_to_the_host(periodic):
    nothing = periodic.replace(max_operations=1)
    for model in ("table", "most-frequent", "oracle"):
        assert al.train_predictor(nothing, model).evaluate(periodic.run).host == 1


def test_thresholds_trade_failures_for_unoptimized(pattern):
    frames = al.mine_frames(kernel_at(pattern.run(20_000, 0, 1), LOOP), length=1)
    predictor, other = al.train_predictor(frames), pattern.run(20_000, 0, 2)
    table = predictor.by_confidence(other)
    assert table.failure.is_monotonic_decreasing and table.unoptimized[0.9] > 0.99
    assert table.loc[0.5].tolist() == shares(predictor.evaluate(other, confidence=0.5))
    assert predictor.evaluate(other, budget=0.2).failure == pytest.approx(0.17, abs=0.03)


def test_decisions_tell_what_ran_and_which_guard_failed(pattern):
    run = pattern.run(600, 7, 1)
    frames = al.mine_frames(run, length=3, reversible=True)
    outcome = al.train_predictor(frames, "most-frequent").evaluate(run)
    order, decisions = history(run)[1:], outcome.decisions(limit=10**6)
    assert [d.position for d in decisions[1:]] == [d.position + d.span for d in decisions[:-1]]
    for each in decisions[10:100]:
        assert list(each.actual) == order[each.position :][:3]
        assert list(each.context) == order[: each.position][-8:]
    misses = outcome.decisions(limit=10**6, misses=True)
    assert len(misses) == sum(outcome.failures) > 50
    lines = [frames[miss.frame].guards[miss.guard].line for miss in misses]
    assert set(lines[:-1]) == {14}  # the `if`
    assert all(frames[m.frame].guards[m.guard].path == m.matched for m in misses)
    assert "pattern.c:14" in outcome.explain(misses[0])


def test_decisions_are_the_same_from_a_checkpoint(pattern):
    run = pattern.run(1_300_000, 0, 1)
    outcome = al.train_predictor(al.mine_frames(run)).evaluate(run)
    [checkpoint] = outcome.checkpoints
    through = outcome.decisions(checkpoint.position - 30, 400)
    assert outcome.decisions(through[200].position, 200) == through[200:]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "lstm"}, "Choose from table, cbow"),
        ({"confidence": 2}, "from 0 to 1"),
        ({"context": 3}, 'model "table" has no option context'),
        ({"model": "cbow", "vector": 0}, "vector is 0"),
    ],
)
def test_bad_options_are_named(periodic, options, words):
    with pytest.raises(al.AtlasError, match=words):
        al.train_predictor(periodic, **options)


def test_only_cbow_needs_torch():
    code = """if True:
        import sys; sys.modules["torch"] = None
        import atlaslab as al
        frames = al.mine_frames(al.load(al.examples.path("sieve")).run(9999))
        print(al.train_predictor(frames).evaluate(frames.run).success > 0.9)
        al.train_predictor(frames, "cbow")"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "True\n"
    assert 'AtlasError: model="cbow" needs PyTorch' in done.stderr
