"""Each expected figure is worked out by hand, for a described machine. No clock is read."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.tune.knowledge import KnowledgeBase, Machine, calibrate, predict_time
from atlaslab.tune.knowledge.surrogate import sampling
from atlaslab.tune.knowledge.surrogate.calibration import this_machine

N = 1 << 16
SOURCE = """
#include <stdio.h>
#include <stdlib.h>
#define LOOP __attribute__((noinline))
enum { N = 1 << 16 };
volatile long sink;
double cell, x[N], grid[512][504];
float u[256], v[256];
char coins[N], stripes[N];
unsigned next[16 * N];
LOOP double chain(double s) { for (int i = 0; i < N; i++) s += x[i & 63]; return s; }
LOOP void through_memory(volatile double *at) { for (int i = 0; i < N; i++) *at += 1; }
LOOP void quotients(double d) {
  for (int i = 0; i < N; i++) ((volatile double *)x)[i & 63] = i / d;
}
LOOP void vectors(void) { for (int i = 0; i < 256; i++) u[i] += v[i] * v[i]; }
LOOP void branches(char *c) { for (int i = 0; i < N; i++) if (c[i]) sink = i; }
LOOP unsigned chase(unsigned at) {
  for (int i = 0; i < 4 * N; i++) at = next[((at + i) * 2654435761u >> 16) * 16];
  return at;
}
LOOP double columns(double s) {
  for (int j = 0; j < 504; j++) for (int i = 0; i < 512; i++) s += grid[i][j];
  return s;
}
int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) coins[i] = rand() >> 9 & 1, stripes[i] = i % 5 < 2, next[16 * i] = i;
  x[argc] = v[argc] = grid[argc][argc] = 1;
  through_memory(&cell);
  quotients(argc + 2);
  for (int t = 0; t < 400; t++) vectors();
  branches(stripes);
  branches(coins);
  printf("%g %u %g %g\\n", chain(argc), chase(argc), columns(argc), u[argc]);
}
"""
MACHINE = Machine(ghz=1)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    file = tmp_path_factory.mktemp("surrogate") / "loops.c"
    file.write_text(SOURCE)
    return al.load(file).run(memory=True)


def cycles(prediction, function, which=0):
    """For an iteration of the innermost loop."""
    found = [
        k for k in al.find_kernels(prediction.run) if k.function == function and not k.children
    ]
    return prediction.seconds_in(found[which]) * 1e9 / found[which].iterations


def test_latencies_and_rates(run):
    for machine in (
        MACHINE,
        MACHINE.replace(float_add=9, float_forward=2, float_divide_interval=12),
    ):
        found = predict_time(run, machine)
        assert cycles(found, "chain") == pytest.approx(machine.float_add, rel=0.02)
        passed_on = machine.float_add + machine.float_forward
        assert cycles(found, "through_memory") == pytest.approx(passed_on, rel=0.02)
        assert cycles(found, "quotients") == pytest.approx(machine.float_divide_interval, rel=0.02)


def test_vectors_share_their_operations(run):
    # Two loads a lane at two a cycle would take a cycle for each element. Four lanes share them.
    narrow, wide = (predict_time(run, MACHINE.replace(vector_factor=n)) for n in (1, 2))
    assert 0.25 <= cycles(narrow, "vectors") < 0.4
    assert cycles(wide, "vectors") < 0.7 * cycles(narrow, "vectors")


def test_only_a_branch_with_no_pattern_pays_and_half_the_time(run):
    cheap, dear = (predict_time(run, MACHINE.replace(mispredict=n)) for n in (10, 110))
    striped, random = (cycles(dear, "branches", n) - cycles(cheap, "branches", n) for n in (0, 1))
    assert striped < 1 and random == pytest.approx(50, rel=0.1)
    assert dear.counts["mispredictions"] == pytest.approx(N / 2, rel=0.1)


def test_a_chase_waits_for_the_level_that_holds_it(run):
    def levels(middle):
        return [(1 << 10, 4, 1, 1, 0), (middle, 20, 1, 1, 0), (1 << 40, 200, 1, 1, 0)]

    held, missed = (
        predict_time(run, MACHINE.replace(levels=levels(n))) for n in (1 << 30, 1 << 11)
    )
    # A sum, a product and two shifts come before each load.
    assert cycles(held, "chase") == pytest.approx(20 + 6, abs=2)
    assert cycles(missed, "chase") == pytest.approx(200 + 6, rel=0.02)


def test_a_column_is_fetched_once_for_eight_only_if_the_cache_holds_it(run):
    def machine(first):
        return MACHINE.replace(levels=[(first, 4, 1, 1, 0), (1 << 40, 4, 80, 80, 0)])

    # A column is 512 lines, or 32 kB.
    assert cycles(predict_time(run, machine(256 << 10)), "columns") == pytest.approx(
        80 / 8, rel=0.1
    )
    assert cycles(predict_time(run, machine(8 << 10)), "columns") == pytest.approx(80, rel=0.1)


def test_time_and_energy_add_up(run):
    found, idle = predict_time(run, MACHINE), predict_time(run, MACHINE.replace(static_watts=0))
    assert found.joules - idle.joules == pytest.approx(found.seconds * MACHINE.static_watts)
    assert 1e-12 < idle.joules / run.instructions < 1e-9
    in_kernels = found.to_pandas()["modelled seconds"][
        [k.index for k in al.find_kernels(run).roots]
    ]
    assert in_kernels.sum() == pytest.approx(found.seconds - found.system_seconds, rel=0.01)
    assert "modelled" in repr(found)


def test_a_saved_run_needs_its_program_and_gives_the_same(run, tmp_path):
    run.save(tmp_path / "loops.atlas")
    opened = al.open(tmp_path / "loops.atlas")
    with pytest.raises(al.AtlasError, match="program="):
        predict_time(opened, MACHINE)
    assert (
        predict_time(opened, MACHINE, program=run.program).seconds
        == predict_time(run, MACHINE).seconds
    )


@pytest.mark.parametrize("name", ["calculator", "nqueens"])
def test_windows_stand_for_the_whole_run(name, monkeypatch):
    program = al.load(al.examples.path(name))
    size = {"calculator": "600", "nqueens": "9"}[name]
    whole = predict_time(program.run(size), MACHINE)
    monkeypatch.setattr(sampling, "TIMED_BLOCKS", 600)
    assert predict_time(program.run(size), MACHINE).seconds == pytest.approx(
        whole.seconds, rel=0.08
    )
    assert "memory=True" in whole.notes[0]


def test_a_short_run_is_sampled_whole():
    run = al.load(al.examples.path("nqueens")).run("6")
    nodes, timed = sampling.sample(run)
    assert timed.all() and (np.bincount(nodes, minlength=len(run.graph)) == run.graph.count).all()


def test_calibration_is_kept_and_used(tmp_path):
    base = KnowledgeBase(tmp_path / "k.db")
    machine = calibrate(base)
    assert this_machine(base) == machine != Machine()
    basis = machine.replace(ghz=9).to_pandas()["basis"]
    assert list(basis[["width", "ghz", "static_watts"]]) == ["measured", "assumed", "assumed"]


@given(st.floats(0.1, 9), st.integers(1, 999), st.text())
def test_a_description_round_trips(ghz, cycles, name):
    machine = Machine(name=name, ghz=ghz, library={"exp": cycles})
    assert Machine.from_json(machine.to_json()) == pickle.loads(pickle.dumps(machine)) == machine


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1]", "JSON object"),
        ('{"format": 2}', "Upgrade"),
        ('{"gz": 2}', "has no 'gz'"),
        ('{"ghz": "fast"}', "above 0"),
        ('{"levels": [[1, 2]]}', "levels is a list"),
        ('{"levels": []}', "List the levels"),
        ('{"library": {"qsort": 3}}', "has no 'qsort'"),
    ],
)
def test_a_senseless_description_is_refused(text, message):
    with pytest.raises(al.AtlasError, match=message):
        Machine.from_json(text)
