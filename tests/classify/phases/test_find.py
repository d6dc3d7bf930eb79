import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import atlaslab as al
from atlaslab.classify.phases.windows import cut
from atlaslab.kernels.timeline import timeline
from atlaslab.trace import tallies

PRODUCTS = Path(__file__).with_name("products.c")


def run_of(words, opt=2):
    return al.load(PRODUCTS, opt=opt).run(*words.split())


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize(
    "words",
    [
        "calls 60 60 60 60 60",
        "calls 80 30 60 90 120",
        "loop 100 90 100 110 120",
        "loop 40 30 40 50 60",
        "loop 100 10 40 100 200",
    ],
)
def test_three_products_are_three_phases_as_long_as_their_work(words, opt):
    phases = al.find_phases(run_of(words, opt))
    _, _, *sides = words.split()
    work = np.array([int(m) * int(p) for m, p in pairwise(sides)])
    assert [phase.name for phase in phases] == ["A", "B", "C"]
    assert [phase.share for phase in phases] == pytest.approx(work / work.sum(), abs=0.015)
    assert all("multiply" in {kernel.function for kernel in phase.kernels} for phase in phases)


@pytest.mark.parametrize(
    "words",
    ["loop 50 50 50 50 50", "triangle 150 0 0 0 0"]
    + [f"rounds 20 {rounds} 0 0 0" for rounds in (5, 20, 130, 255, 256, 520)],
)
def test_a_steady_or_slowly_drifting_loop_is_one_phase(words):
    run = run_of(words)
    (phase,) = al.find_phases(run)
    assert (phase.start, phase.stop) == (0, run.instructions)


def test_behaviour_that_comes_back_has_its_old_cluster():
    phases = al.find_phases(run_of("rounds 40 3 0 0 0"))
    assert "".join(phase.name for phase in phases) == "ABABAB" and phases.clusters == 2
    assert phases[0].kernels == phases[2].kernels != phases[1].kernels


@pytest.mark.parametrize("words", ["rounds 40 3 0 0 0", "loop 100 10 40 100 200"])
def test_phases_under_one_driver_loop_are_named_after_what_they_run(words):
    phases = al.find_phases(run_of(words))
    assert {phase.kernels[0].function for phase in phases} == {"main"}
    assert {phase.main_kernel.function for phase in phases} == {"multiply"}
    if words.startswith("rounds"):
        first, second, *rest = (phase.main_kernel for phase in phases)
        assert first != second and rest == [first, second] * 2


def test_phases_tile_the_run_and_agree_with_the_timeline():
    run = al.load(al.examples.path("lz")).run()
    kernels = al.find_kernels(run, hot=64)
    phases = al.find_phases(kernels)
    assert [p.main_kernel.function for p in phases] == ["write_text", "compress", "expand", "main"]
    assert [0, *(p.stop for p in phases)] == [*(p.start for p in phases), run.instructions]
    for phase in phases:
        assert phase.start <= phase.representative.start < phase.representative.stop <= phase.stop
        own = timeline(kernels, phase.start, phase.stop, 1).own[:-1, 0]
        exact = kernels.forest.inclusive(own) / (phase.stop - phase.start)
        assert phase.kernel_shares == pytest.approx(
            [exact[k.index] for k in phase.kernels], abs=0.02
        )
        assert sum(phase.mix.values()) == pytest.approx(1)
    assert list(phases.to_pandas().start) == [phase.start for phase in phases]


def test_a_saved_run_gives_the_same_phases(tmp_path):
    run = run_of("calls 50 30 40 50 60")
    run.save(tmp_path / "run.atlas")
    again = al.find_phases(al.open(tmp_path / "run.atlas"))
    assert json.loads(again.to_json()) == json.loads(al.find_phases(run).to_json())


def test_a_tiny_run_is_one_phase_and_an_empty_one_has_none(tmp_path):
    (tmp_path / "tiny.c").write_text("int main(void) { return 0; }")
    (phase,) = al.find_phases(al.load(tmp_path / "tiny.c").run())
    assert phase.kernels == () and phase.share == 1 and "no kernel" in repr(phase)
    (tmp_path / "empty.c").write_text(
        '__attribute__((naked)) int main(void) { __asm__("xor %eax, %eax; ret"); }'
    )
    assert list(al.find_phases(al.load(tmp_path / "empty.c").run())) == []


@pytest.mark.parametrize("windows", [1, 2, 7, 4096])
def test_any_number_of_windows_covers_the_run(windows):
    run = run_of("calls 9 9 9 9 9")
    assert al.find_phases(run, windows=windows, shortest=0)[-1].stop == run.instructions


def test_windows_made_of_a_long_traces_tallies_count_every_block(monkeypatch):
    monkeypatch.setattr(tallies, "FEWEST_CHUNKS", 1)
    run = al.load(al.examples.path("sorts")).run()
    exact = timeline(kernels := al.find_kernels(run), bins=8).own
    monkeypatch.setattr(type(run), "replay", None)
    windows = cut(run, 8)
    assert np.array_equal(windows.counted(0, len(windows), len(run.graph)), run.graph.count)
    own = windows.total(kernels.owner, len(kernels) + 1, run.code.sizes[run.graph.block])
    assert np.array_equal(own.sum(axis=1), np.diff(windows.edges))
    assert np.abs(own - exact.T).sum() < 0.4 * run.instructions


@pytest.mark.parametrize("options", [{"windows": 0}, {"windows": 1e9}, {"shortest": 2}])
def test_bad_options_are_refused(options):
    with pytest.raises(al.AtlasError, match=next(iter(options))):
        al.find_phases(run_of("calls 2 2 2 2 2"), **options)
    with pytest.raises(al.AtlasError, match="needs a run"):
        al.find_phases("products.c")
