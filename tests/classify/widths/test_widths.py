import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import atlaslab as al

READER = """#include <stdio.h>
int main(void) {
    long x;
    volatile long out;
    while (scanf("%ld", &x) == 1) {
        out = x ^ 5;
        out = x >> 3;
    }
}"""
SUMS = """#include <stdio.h>
#include <stdlib.h>
unsigned char pixel[3000];
int main(int argc, char **argv) {
    int n = atoi(argv[1]), sum = 0;
    for (int i = 0; i < n; i++)
        pixel[i] = i * 7 % 200;
    for (int i = 0; i < n; i++) {
        int centred = pixel[i] - 100;
        sum += centred * centred;
    }
    printf("%d\\n", sum);
    fflush(stdout);
    if (argc > 2) abort();
}"""
THREADS = """#include <pthread.h>
static void *work(void *start) {
    volatile long value;
    for (long i = 0; i < 20000; i++)
        value = (long)start ^ i;
    return 0;
}
int main(void) {
    pthread_t threads[4];
    for (long round = 0; round < 12; round++) {
        for (long t = 0; t < 4; t++)
            pthread_create(threads + t, 0, work, (void *)(round << 20 + t));
        for (long t = 0; t < 4; t++) pthread_join(threads[t], 0);
    }
}"""
VECTORS = """typedef int four __attribute__((vector_size(16)));
volatile four lanes = {1, -300, 7, 0};
volatile unsigned __int128 wide = 3;
int main(void) {
    lanes = lanes * lanes;
    wide = wide * wide;
}"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def loaded(text, opt=2):
        file = tmp_path_factory.getbasetemp() / f"widths{len(text)}.c"
        if not file.exists():
            file.write_text(text)
        return al.load(file, opt=opt)

    return loaded


def at(widths, line, opcode):
    (found,) = (each for each in widths if (each.line, each.opcode) == (line, opcode))
    return found


def signed_bits(values):
    return next(n for n in range(1, 65) if all(-(2 ** (n - 1)) <= v < 2 ** (n - 1) for v in values))


def unsigned_bits(values):
    return next(n for n in range(1, 65) if all(v % 2**64 < 2**n for v in values))


def needed(values):
    return min(signed_bits(values), unsigned_bits(values))


@settings(max_examples=20)
@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-300, 300), min_size=1, max_size=6))
def test_widths_are_those_of_the_values(load, inputs):
    widths = al.profile_widths(load(READER).run(stdin=" ".join(map(str, inputs))))
    xor, values = at(widths, 6, "xor"), [x ^ 5 for x in inputs]
    assert (xor.count, xor.declared, xor.bits) == (len(inputs), 64, needed(values))
    assert (xor.signed, xor.unsigned) == (signed_bits(values), unsigned_bits(values))
    assert xor.mean_bits == pytest.approx(np.mean([needed([value]) for value in values]))
    # A right shift needs room for its operand too.
    shift, values = at(widths, 7, "ashr"), [x >> 3 for x in inputs]
    assert (shift.signed, shift.bits) == (signed_bits(values), needed([*inputs, *values, 3]))


@pytest.mark.parametrize("opt", [0, 2])
def test_a_kernels_operations_are_placed_on_their_lines(load, opt, capsys):
    run = load(SUMS, opt).run(3000)
    widths = al.profile_widths(al.find_kernels(run)[1])
    assert "again" in capsys.readouterr().err
    assert {each.line for each in widths} == {8, 9, 10}
    centred = at(widths, 9, "add" if opt else "sub")
    assert (centred.low, centred.high, centred.bits, centred.count) == (-100, 99, 8, 3000)
    assert at(widths, 10, "add").high == int(run.stdout)
    assert (at(widths, 9, "zext").low, at(widths, 9, "zext").high) == (0, 199)
    assert 0 < widths.unused <= widths.unused_each_time < 1
    assert len(widths.to_pandas()) == len(widths)


def test_figures_outlive_a_crash(load):
    run = load(SUMS).run(1000, "abort")
    assert run.exit_code < 0 and at(al.profile_widths(run), 10, "add").high == int(run.stdout)


def test_threads_lose_nothing(load):
    xor = at(al.profile_widths(load(THREADS).run()), 5, "xor")
    assert (xor.count, xor.high) == (48 * 20000, (11 << 23) + 19999)


def test_lanes_count_one_by_one_and_wider_types_are_left_out(load):
    widths = al.profile_widths(load(VECTORS).run())
    product = at(widths, 5, "mul")
    assert (product.count, product.high) == (4, 90000) and {each.line for each in widths} == {5}


def test_a_program_that_had_to_be_stopped_is_stopped_again(load):
    run = load("int main(void) { for (volatile char i = 0;; i ^= 1); }").run(timeout=0.2)
    widths = al.profile_widths(run)
    assert at(widths, 1, "xor").bits == 1 and "stopped" in widths.notes[0]


def test_a_saved_run_needs_its_program(load, tmp_path):
    program = load(SUMS)
    program.run(600).save(tmp_path / "run.atlas")
    opened = al.open(tmp_path / "run.atlas")
    with pytest.raises(al.AtlasError, match="program="):
        al.profile_widths(opened)
    assert at(al.profile_widths(opened, program=program), 10, "add").count == 600
    with pytest.raises(al.AtlasError, match="a run or one kernel"):
        al.profile_widths(al.find_kernels(opened))


def test_the_cost_model_charges_narrow_operations_less(load):
    kernel = al.find_kernels(load(SUMS).run(3000))[1]
    mapping, widths = al.map_to_cgra(kernel), al.profile_widths(kernel)
    only = {"link_fj": 0, "narrowing": 1}
    whole, narrow = al.estimate(mapping, **only), al.estimate(mapping, widths=widths, **only)
    computing = [each for each in widths if each.opcode != "load"]
    saved = sum(500 * each.count * (1 - each.bits / max(each.declared, 32)) for each in computing)
    assert whole.array_energy - narrow.array_energy == pytest.approx(saved)
    assert (narrow.host, narrow.speedup) == (whole.host, whole.speedup)
    unmoved = al.estimate(mapping, widths=widths, narrowing=0)
    assert unmoved.array_energy == al.estimate(mapping).array_energy
    for wrong in (8, al.profile_widths(load(VECTORS).run())):
        with pytest.raises(al.AtlasError, match="not a profile"):
            al.estimate(mapping, widths=wrong)
