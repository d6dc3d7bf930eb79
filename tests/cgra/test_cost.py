from functools import cache
from itertools import pairwise
from xml.etree import ElementTree

import pytest

import atlaslab as al
from atlaslab.cgra.cost import CostModel, estimate, speedup_by_length
from tests.cgra.real import innermost

NO_ENERGY = {name: 0 for name in CostModel().to_pandas().index if name.endswith("_fj")}


@cache
def mapped(function, **options):
    return al.map_to_cgra(innermost(function, "loops.c"), al.Cgra(**options))


def test_a_kernels_cycles_are_those_simulated_and_its_overheads():
    mapping, kernel = mapped("dot"), innermost("dot", "loops.c")
    simulation = mapping.simulate()
    cost = estimate(mapping, l1_cycles=1, invocation_cycles=100, value_cycles=2)
    passed = len(simulation.shown.live_ins) + len(simulation.shown.live_outs)
    assert cost.array_cycles == simulation.cycles + 100 + 2 * passed + len(mapping.places)
    assert cost.host_cycles == pytest.approx(kernel.instructions / 4)
    amdahl = 1 / (1 - kernel.share + kernel.share / cost.speedup)
    assert cost.program_speedup == pytest.approx(amdahl)


def test_chasing_pointers_takes_a_load_an_iteration_on_both_sides():
    cost = estimate(mapped("chase"), l1_misses=0.5, l2_misses=0.1)
    load = 3 + 0.5 * (25 + 0.1 * 200)
    assert cost.host_cycles == pytest.approx(600 * load)
    assert cost.array_cycles == pytest.approx(600 * load, rel=0.02)
    assert "recurrence" in cost.notes[0]


def test_energy_counts_operations_links_and_alias_edges():
    def running(mapping, **prices):
        return estimate(mapping, **NO_ENERGY | prices).offloaded["running"].energy

    assert running(mapped("dot"), load_fj=1, float_fj=10) == 599 * (2 * 1 + 2 * 10)
    assert running(mapped("histogram"), may_fj=1, must_fj=100) == 600
    assert (
        running(mapped("dot", rows=1, cols=1), link_fj=1) == 0 < running(mapped("dot"), link_fj=1)
    )


def test_a_predictor_pays_for_each_launch_and_each_miss():
    kernel = innermost("branches", "loops.c")
    outcome = al.train_predictor(al.mine_frames(kernel, 2), "most-frequent").evaluate(kernel.run)
    usual = estimate(outcome)
    assert usual.share == pytest.approx(outcome.success * kernel.share, rel=1e-3)
    dearer = estimate(outcome, invocation_cycles=26, rollback_cycles=1025)
    extra = sum(outcome.invocations) + 1000 * sum(outcome.failures)
    assert sum(outcome.failures)
    assert dearer.array_cycles - usual.array_cycles == pytest.approx(extra)
    assert dearer.program_speedup < usual.program_speedup


def test_frames_that_do_not_fit_stay_on_the_host():
    scaling = speedup_by_length(
        innermost("dot", "loops.c"), lengths=[2], cgra=al.Cgra(1, 1, spatial=True)
    )
    assert scaling.estimates[2].program_speedup == 1
    assert "stays on the host" in scaling.estimates[2].notes[0]
    refused = sum("stays on the host" in note for note in scaling.estimates[2].notes)
    assert scaling.to_pandas()["unmapped frames"].tolist() == [refused]


def test_longer_frames_of_a_steady_loop_gain_and_every_figure_says_modelled():
    scaling = speedup_by_length(innermost("dot", "loops.c"), lengths=[8, 1, 3], top=1)
    assert all(a < b for a, b in pairwise(scaling.to_pandas()["modelled speedup"]))
    assert scaling.best_length == 8
    plot = ElementTree.fromstring(scaling._repr_mimebundle_()["image/svg+xml"])
    assert len(plot.findall(".//{*}circle")) == 6
    for result in (scaling, scaling.estimates[3], estimate(mapped("dot"))):
        for text in (*result._repr_mimebundle_().values(), result.to_pandas().to_csv()):
            assert "modelled" in text.lower()


@pytest.mark.parametrize("change", [{"width": 0}, {"l1_misses": 2}, {"int_fj": "1"}, {"wdth": 4}])
def test_bad_parameters_are_refused(change):
    with pytest.raises(al.AtlasError, match=next(iter(change))):
        estimate(mapped("dot"), **change)
