"""Python functions as programs. What is expected comes from calling the function itself."""

import inspect
import math
import re
import sys
from collections import Counter, namedtuple

import numba
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.cli import main
from atlaslab.magics import explore_cell
from atlaslab.trace.python.values import copied

TABLE = np.arange(200_000.0)  # too large for Numba to compile in
SCALE = 3
Pair = namedtuple("Pair", "low high")


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(at for at, line in enumerate(lines) if text in line)


def times_run(function, *values):
    """How often Python itself starts each line."""
    counts = Counter()

    def note(frame, event, _):
        counts[frame.f_lineno] += event == "line" and frame.f_code.co_filename == __file__
        return note

    before = sys.gettrace()
    sys.settrace(note)
    try:
        function(*values)
    finally:
        sys.settrace(before)
    return counts


def product(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


@pytest.fixture(scope="module")
def multiplied():
    a, b = np.random.default_rng(0).random((2, 20, 20))
    return a, b, al.load(product).run(a, b)


def test_loops_are_kernels_at_their_lines(multiplied):
    a, b, run = multiplied
    assert np.array_equal(run.result, product(a, b))
    found = [(k.function, k.file, k.line, k.iterations) for k in al.find_kernels(run)]
    expected = [(line_of(product, f"for {v} "), 20**n) for n, v in enumerate("ijk", 1)]
    assert found == [("product", __file__, *each) for each in expected]
    assert [function.name for function in run.code.functions] == ["product"]


def test_the_later_steps_work_as_on_c(multiplied):
    a, b, run = multiplied
    inner = al.find_kernels(run)[2]
    assert al.map_to_cgra(inner, al.Cgra(rows=4, cols=4)).simulate().matches_native
    trial = al.run_with_frames(al.mine_frames(run))
    assert trial.matches and sum(trial.commits) > 0
    assert al.label(inner).name == "MatrixMultiply"
    again = run.program.run(a, b, memory=True)
    assert np.array_equal(again.result, run.result)


def test_a_saved_run_has_the_kernels_and_the_source(multiplied, tmp_path):
    run = multiplied[2]
    run.save(tmp_path / "run.atlas")
    opened = al.open(tmp_path / "run.atlas")
    assert al.find_kernels(opened).to_json() == al.find_kernels(run).to_json()
    assert "def product" in opened.code.sources[__file__]
    with pytest.raises(al.AtlasError, match="holds no values"):
        _ = opened.result


def steps(n):
    count = 0
    while True:
        if n == 1:
            break
        n = 3 * n + 1 if n % 2 else n // 2
        count += 1
    return count


@numba.njit
def exp(n):  # not the C library's
    return n if n < 2 else exp(n - 1) + exp(n - 2)


def mixed(x, limits, n=50, *, name="done"):
    longest = 0
    for start in range(1, n):
        longest = max(longest, steps(start))
        if np.abs(x).sum() < 0:
            break
    x[::2] *= SCALE
    print(name, longest)
    return longest, exp(12) + math.exp(1), x @ x, TABLE[limits.low : limits.high].sum()


def test_helpers_globals_libraries_and_printing(capsys):
    x = np.arange(1000.0)
    run = al.load(mixed).run(x, Pair(5, 9), name="é")
    assert np.array_equal(x, np.arange(1000.0))
    assert run.result == mixed(x, Pair(5, 9), name="é")
    assert np.array_equal(run.values[0], x)
    assert run.stdout == capsys.readouterr().out

    kernels = {(k.function, k.line): k for k in al.find_kernels(run, hot=100)}
    counts = times_run(mixed, x, Pair(5, 9))
    collatz = kernels["steps", line_of(steps, "while")]
    assert collatz.iterations == counts[line_of(steps, "count += 1")]
    assert collatz.parent.line == line_of(mixed, "for start")
    assert kernels["mixed", line_of(mixed, "np.abs")].parent == collatz.parent
    assert ("mixed", line_of(mixed, "x[::2]")) in kernels
    assert any(k.kind == "recursion" for k in kernels.values() if k.function == "exp")
    assert {k.file for k in kernels.values()} == {__file__}


def risky(a, how):
    total = 0
    for i in range(1000):
        total += a[i] * i
    if how == 1:
        a[1 << 44] = total
    if how == 2:
        raise ValueError("not this one")
    while how == 3:
        a[0] += 1
    return total // (how - 4)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (1, f"signal 11 .* risky at test_python.py:{line_of(risky, '1 << 44')}"),
        (2, "raised ValueError: not this one"),
        (3, "timed out"),
        (4, "raised ZeroDivisionError"),
    ],
)
def test_a_bad_ending_keeps_the_trace_and_this_process(how, words):
    run = al.load(risky).run(np.ones(1000, int), how, timeout=0.5 if how == 3 else None)
    assert run.exit_code != 0 and run.result is None
    assert re.search(words, run.outcome)
    assert al.find_kernels(run)[0].iterations == 1000


def test_each_set_of_types_gets_its_own_build_and_a_changed_global_a_new_one(monkeypatch):
    def scaled(x):
        return x * SCALE

    program = al.load(scaled)
    assert (program.run(2).result, program.run(0.5).result) == (6, 1.5)
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 5)
    assert al.load(scaled).run(2).result == 10


def test_numbas_containers_go_in_and_come_out():
    def lengths(arrays):
        arrays[0][0] = 7
        return {len(each): each.sum() for each in arrays}

    given = numba.typed.List([np.ones(2), np.ones(3)])
    run = al.load(lengths).run(given)
    assert run.result == {2: 8, 3: 3}
    assert (given[0][0], run.values[0][0][0]) == (1, 7)


LINK = numba.deferred_type()


@numba.experimental.jitclass([("value", numba.int64), ("rest", numba.optional(LINK))])
class Chain:
    def __init__(self, value, rest):
        self.value, self.rest = value, rest

    def after(self, value):
        return Chain(value, self)

    @property
    def triangle(self):
        total = 0
        for i in range(self.value):
            total += i % 7
        return total


LINK.define(Chain.class_type.instance_type)


def doubled(x):
    raise NotImplementedError


@numba.extending.overload(doubled)
def choose_doubled(x):
    return lambda x: 2 * x


def test_functions_keep_the_meaning_that_numbas_decorators_give_them():
    wrapping = numba.njit("i4(i4)")(lambda n: n * n)
    slope = numba.stencil(lambda a: a[1] - a[-1])

    @numba.guvectorize("(f8[:], f8[:])", "(n)->()")
    def halve(row, out):
        out[0] = row[2] / 2

    def mixed(x, scale):
        chain = Chain(1, None)
        for length in range(1, len(x) + 1):
            chain = chain.after(length * 100)
        halve(slope(x)[None], x[:1])
        return doubled(scale), wrapping(70_000), x[0], chain.triangle

    run = al.load(numba.njit("(f8[:], f8)")(mixed)).run(np.arange(9.0), 3)
    assert run.result == (6, 70_000**2 % 2**32, 1, sum(i % 7 for i in range(900)))
    assert type(run.result[0]) is float
    assert "triangle" in [kernel.function for kernel in al.find_kernels(run)]


def unsupported(n):
    total = 0
    return total + len(open(str(n)).read())  # noqa: PTH123


def test_what_cannot_be_compiled_is_named_at_its_line():
    with pytest.raises(al.CompileError, match=rf"test_python.py:{line_of(unsupported, 'open')}: "):
        al.load(unsupported).run(1)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: al.load(product).run(1), "missing a required argument: 'b'"),
        (lambda: al.load(product).run(object(), 1), "no type for a"),
        (lambda: al.load(product, flags="-O3"), "flags has no effect"),
        (lambda: al.load(len), "not a plain Python function"),
        (lambda: al.load(lambda: (yield)), "yields"),
        (lambda: al.load("missing.py"), "Cannot read"),
        (lambda: al.load(lambda timeout=1: 0).run(timeout=2), "by position"),
    ],
)
def test_mistakes_are_explained(attempt, words):
    with pytest.raises(al.AtlasError, match=words):
        attempt()


SCRIPT = """# caf\xe9
def total(n):
    s = 0.0
    for i in range(n):
        s += 1 / (i + 1)
    return s
"""


def test_a_file_as_windows_saves_it_on_the_command_line(tmp_path):
    file = tmp_path / "d\xe9 j\xe0.PY"
    file.write_bytes(SCRIPT.replace("\n", "\r\n").encode("latin-1"))
    answer = CliRunner().invoke(main, ["kernels", str(file), "--", "700"])
    assert f"700  total at {file.name}:4" in answer.output


def test_the_magic_traces_the_call_on_the_last_line():
    names = {"size": 600}
    explorer = explore_cell("", f"{SCRIPT}total(n=size + 1)", names)
    [loop] = explorer.kernels
    assert (loop.line, loop.iterations) == (5, 601)
    assert explorer.run.result == names["total"](601)
    assert "al.load(total)\nrun = program.run(601)" in explorer.as_code()


views = st.tuples(st.slices(6), st.slices(5), st.booleans())


@given(st.lists(views, min_size=1, max_size=4))
def test_copies_overlap_as_the_originals_do(cuts):
    base = np.arange(30).reshape(6, 5)
    originals = tuple(base[a, b].T if turned else base[a, b] for a, b, turned in cuts)
    twins = copied(originals)
    assert not any(np.shares_memory(twin, base) for twin in twins)
    for step, (original, twin) in enumerate(zip(originals, twins, strict=True)):
        assert numba.typeof(twin) == numba.typeof(original) or not twin.size
        original += 100 * step
        twin += 100 * step
    assert all(map(np.array_equal, originals, twins))
