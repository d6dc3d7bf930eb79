import numpy as np
import pytest

import atlaslab as al
from atlaslab.errors import CompileError

LOOP = "for (int i = 0; i < n; i++) to[i] = from[i] + 1;"


@pytest.fixture
def shift(outlined):
    return outlined("overlapping")


@pytest.fixture
def call(shift):
    return shift.call(n=100, to=np.zeros(101), **{"from": np.arange(100.0)})


def variant(shift, body, **options):
    return shift.build(f"#include <stdlib.h>\n{shift.signature} {{ {body} }}", **options)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (LOOP + "to[7] *= 1.000001;", "to[7] is 8.000008, not 8.0"),
        (LOOP + 'to[7] = __builtin_nan("");', "to[7] is nan"),
        (LOOP + "to[100] = 1;", "to[100] is 1.0, not 0.0"),
        (LOOP + "to[101] = 0;", "wrote outside its data, next to to"),
        (LOOP + "((double *)from)[3] += 1e-14;", "from[3] is"),
        (LOOP + "to[1 << 17] = 0;", "crashed with signal 11"),
        ("exit(0);", "exited with status 0"),
        ("for (;;) *(volatile double *)to = 1;", "timed out"),
    ],
)
def test_a_bad_variant_is_named(shift, call, body, problem):
    assert problem in shift.measure(variant(shift, body), call, 0, timeout=0.3).problem


def test_rounding_passes_unless_exact(shift, call):
    near = variant(shift, LOOP + "to[7] *= 1 + 1e-15;")
    found = shift.measure(near, call, 0)
    assert (found.ok, found.identical) == (True, False)
    assert 0 < found.error < 1e-14
    assert not shift.measure(near, call, 0, exact=True).ok
    assert shift.measure(variant(shift, LOOP), call, 0, exact=True).identical


def test_every_repetition_starts_from_the_same_inputs(shift, call):
    once_only = variant(shift, "if (to[0]) abort();" + LOOP)
    (found,) = shift.race([once_only], call, seconds=0, rounds=20)
    assert found.ok
    assert len(found.samples) == 20


def test_a_race_goes_on_without_one_that_crashes(shift, call):
    slow = variant(shift, "for (volatile int k = 0; k < 1000000; k++);" + LOOP)
    found = shift.race([shift.original, variant(shift, "abort();"), slow], call, 0, rounds=5)
    assert [each.ok for each in found] == [True, False, True]
    assert [len(each.samples) for each in found] == [5, 0, 5]


def test_views_of_one_array_overlap(shift):
    x = np.zeros(6)
    call = shift.call(n=5, to=x[1:], **{"from": x[:5]})
    assert shift.run(shift.original, call).after.array("to").tolist() == [1, 2, 3, 4, 5]
    shorter = shift.run(shift.original, call.with_values(n=2))
    assert shorter.after.array("to").tolist() == [1, 2, 0, 0, 0]


def test_openmp(shift, call):
    parallel = variant(shift, f"\n#pragma omp parallel for\n{LOOP}", flags=["-O2", "-fopenmp"])
    assert shift.measure(parallel, call, 0, timeout=30).identical


def test_mistakes_are_errors(shift, call):
    with pytest.raises(CompileError, match="does not compile"):
        variant(shift, "this is not C")
    with pytest.raises(CompileError, match="undefined symbol"):
        shift.build("void another(void) {}")
    with pytest.raises(al.AtlasError, match="exactly these: n, to, from"):
        shift.call(n=1)
    with pytest.raises(al.AtlasError, match="crashed"):
        shift.expected(call.with_values(n=10**7))
