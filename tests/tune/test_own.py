import codecs

import pytest

import atlaslab as al
from tests.tune.tuned import BY_ROWS, assert_same_output, kernel_of, printed, tune

PRODUCT = "product", 20, 3

BY_NONZEROS = """
void by_nonzeros(int rows, const int *start, const int *row, const int *column,
                 const double *value, const double *x, double *y) {
    for (int k = start[0]; k < start[rows]; k++)
        y[row[k]] += value[k] * x[column[k]];
}"""
LONG_ROWS = """
void long_rows(int rows, const int *start, const int *column,
               const double *value, const double *x, double *y) {
    for (int i = 0; i < rows; i++) {
        double sums[4] = {0};
        int k = start[i];
        for (; k + 4 <= start[i + 1]; k += 4)
            for (int lane = 0; lane < 4; lane++)
                sums[lane] += value[k + lane] * x[column[k + lane]];
        for (; k < start[i + 1]; k++)
            sums[0] += value[k] * x[column[k]];
        y[i] += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}"""

INSERTION = """
void insertion(int n, unsigned *a) {
    for (int i = 1, j; i < n; i++) {
        unsigned key = a[i];
        for (j = i; j > 0 && a[j - 1] > key; j--)
            a[j] = a[j - 1];
        a[j] = key;
    }
}"""
RADIX = """
#include <stdlib.h>
void sort(int n, unsigned *a) {
    unsigned *from = a, *to = malloc(n * sizeof *a + 1), *swap;
    for (int shift = 0; shift < 32; shift += 4) {
        int next[17] = {0};
        for (int i = 0; i < n; i++) next[(from[i] >> shift & 15) + 1]++;
        for (int digit = 0; digit < 16; digit++) next[digit + 1] += next[digit];
        for (int i = 0; i < n; i++) to[next[from[i] >> shift & 15]++] = from[i];
        swap = from, from = to, to = swap;
    }
    free(to);
}"""
RACE = """
double race(int n, const unsigned *a) {
    unsigned first[400], second[400];
    int m = n < 400 ? n : 400;
    for (int i = 0; i < m; i++) first[i] = second[i] = a[i * (n / m)];
    double start = atlaslab_seconds();
    insertion(m, first);
    double middle = atlaslab_seconds();
    sort(m, second);
    return (middle - start) / (atlaslab_seconds() - middle + 1e-9);
}"""


def test_a_bad_candidate_costs_only_itself():
    candidates = {
        "wrong": BY_ROWS.replace("k < n", "k < n - 1"),
        "crashes": "void f(int n) { *(volatile int *) 8 = n; }",
        "hangs": "void f(int n) { for (volatile int i = n; i;); }",
        "reorders": BY_ROWS.replace("int k = 0; k < n; k++", "int k = n - 1; k >= 0; k--"),
        "right": BY_ROWS,
    }
    tuning = tune(kernel_of(*PRODUCT, function="multiply"), [[128]], candidates=candidates)
    statuses = {trial.variant: trial.status for trial in tuning.trials if trial.captured}
    assert list(statuses.values()) == ["wrong", "crashed", "cut off", "wrong", "ok"]
    assert set(tuning.tree.variants) - {"original"} == {"right"}
    assert any("reorders" in note and "reassociate=True" in note for note in tuning.notes)
    assert_same_output(tuning, [33])


def test_a_candidate_that_needs_even_sizes_is_kept_to_those_it_was_checked_on():
    pairs = BY_ROWS.replace("j < n;", "j < n / 2 * 2;")
    tuning = tune(kernel_of(*PRODUCT, function="multiply"), [[128]], candidates=pairs)
    assert [tuning.choose(n=n).name for n in (127, 128, 129)] == ["original", "by_rows", "original"]
    assert_same_output(tuning, [127], [128])


def test_where_nothing_wins_the_program_stays_as_it_is(tmp_path):
    slow = BY_ROWS.replace("{", "{ for (volatile int i = 0; i < 99999; i++);")
    file = tmp_path / "lent é.C"
    file.write_bytes(codecs.BOM_UTF8 + b"/* \xe9 */" + slow.replace("\n", "\r\n").encode())
    tuning = tune(kernel_of(*PRODUCT, function="multiply"), [[3]], candidates=[file])
    assert {trial.status for trial in tuning.trials} == {"ok"}
    assert tuning.program is tuning.original and tuning.speedup == 1
    printed("make", "-C", tuning.export(tmp_path / "out"))
    assert printed(tmp_path / "out" / "product", 9) == tuning.original.run(9).stdout


def test_a_sparse_routine_is_chosen_by_rows_and_nonzeros():
    tuning = tune(
        kernel_of("sparse", 10, 5000, function="multiply"),
        [[50_000, 300], [200, 50_000], [50_000, 2_000_000]],
        candidates=[BY_NONZEROS, LONG_ROWS],
        features={"per_row": "(double) start[rows] / rows"},
        tolerance=1e-12,
    )
    captured = [size for size in tuning.sizes if size.count]
    assert sorted(size.features["per_row"] for size in captured) == [0.006, 40, 250]
    assert tuning.choose(rows=50_000, per_row=0.006).name == "by_nonzeros"
    assert tuning.choose(rows=200, per_row=250).name == "long_rows"
    assert_same_output(tuning, [70_000, 100], [100, 30_001])


def test_an_algorithm_is_chosen_by_timing_a_subsample():
    tuning = tune(
        kernel_of("sorting", 500, 500),
        [[30_000, 0], [30_000, 10**9]],
        candidates=[INSERTION, RADIX],  # The program has a function called sort too.
        features={"ratio": RACE},
    )
    assert [size.winner for size in tuning.sizes if size.count] == ["insertion", "sort"]
    assert "ratio" in tuning.tree.features and "ratio <" in tuning.c
    assert_same_output(tuning, [9000, 1], [9000, 10**6], [0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": "void f(int size) {}"}, r"takes size.*int n"),
        ({"candidates": "void f(int n) { n = }"}, "does not compile"),
        ({"candidates": "absent.c"}, "Cannot read"),
        ({"candidates": " "}, "empty"),
        ({"candidates": [5]}, "Give C as text"),
        ({"candidates": {"my own": BY_ROWS}}, "valid in C"),
        ({"candidates": [BY_ROWS, BY_ROWS]}, "Two variants"),
        ({"features": ["n"]}, "dictionary"),
        ({"features": {"n": "1"}}, "another name"),
        ({"features": {"f": "rows"}}, "does not compile"),
        (
            {"features": {"f": "double f(void) { return *(volatile int *) 8; }"}},
            "feature f .* crashed",
        ),
    ],
)
def test_mistakes_in_the_users_code_are_named(options, message):
    with pytest.raises(al.AtlasError, match=message):
        tune(kernel_of(*PRODUCT, function="multiply"), **options)


def test_a_recipe_needs_an_affine_kernel():
    with pytest.raises(al.AtlasError, match="affine"):
        tune(kernel_of("sorting", 500, 500), candidates=al.Recipe("unroll i 2"))
