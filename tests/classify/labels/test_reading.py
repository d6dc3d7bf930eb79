"""The strides that are read from IR are those of the source, however it is spelt or compiled."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.classify.labels.nest import Nest
from atlaslab.classify.labels.reading.listing import Listing
from atlaslab.classify.labels.reading.reader import read_nest

SPELLINGS = {
    "index": "FOR(i) FOR(j) x[9000 + {0} * i + {1} * j] = 1;",
    "pointer": "FOR(i) {{ float *p = x + 9000 + {0} * i; FOR(j) *p = 1, p += {1}; }}",
    "helper": "FOR(i) FOR(j) *at(x + 9000, {0} * i, {1} * j) = 1;",
    "field": "FOR(i) {{ s->at = {0} * i; FOR(j) x[9000 + s->at] = 1, s->at += {1}; }}",
}
PROGRAM = """
#define FOR(i) for (int i = 0; i < n; i++)
struct State {{ int at; }} state;
float array[20000];
__attribute__((noinline)) float *at(float *x, int i, int j) {{ return x + i + j; }}
{functions}
int main(int argc, char **argv) {{ {calls} }}
"""
strides = st.integers(-300, 300).filter(bool)


@settings(max_examples=6)
@given(st.lists(st.tuples(strides, strides), min_size=4, max_size=4), st.sampled_from([0, 1, 2]))
def test_strides(pairs, opt):
    functions = [
        f"__attribute__((noinline)) void {name}_nest(int n, float *x, struct State *s) "
        f"{{ {spelling.format(*(f'({each})' for each in pair))} }}"
        for (name, spelling), pair in zip(SPELLINGS.items(), pairs, strict=True)
    ]
    calls = "".join(f"{name}_nest(9 * argc, array, &state);" for name in SPELLINGS)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "nests.c")
        source.write_text(PROGRAM.format(functions="\n".join(functions), calls=calls))
        run = al.load(source, opt=opt).run()
    loops = al.loops(run)
    for root, pair in zip(loops.roots, pairs, strict=True):
        nest = Nest(*read_nest(run.graph, Listing(run.code), loops.forest, root.index))
        outer, inner = nest.loops
        (store,) = (each for each in nest.writes[inner] if each.value.kind == "float")
        assert (store.stride(outer), store.stride(inner)) == (4 * pair[0], 4 * pair[1])
        assert (outer.trips, inner.trips) == (9, 9)


def test_a_length_from_memory_is_one_stride_whether_it_steps_or_multiplies(tmp_path):
    (tmp_path / "pitch.c").write_text(
        "int pitch = 20; float x[999], y[999];\n"
        "int main(void) { int n = *(volatile int *)&pitch; float *row = y;\n"
        "  for (int i = 0; i < n; i++, row += n) *row = x[i * n] + 1; }"
    )
    run = al.load(tmp_path / "pitch.c", opt=0).run()
    loops = al.loops(run)
    nest = Nest(*read_nest(run.graph, Listing(run.code), loops.forest, loops.roots[0].index))
    (loop,) = nest.loops
    accesses = [*nest.reads.values(), *nest.writes[loop]]
    load, store = (each for each in accesses if each.value.kind == "float")
    assert load.stride(loop) == store.stride(loop) != 0
