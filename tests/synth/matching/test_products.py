"""Matrix products against OpenBLAS, whose meaning is learned from its binary."""

import subprocess

import pytest

import atlaslab as al

GEMM = """void cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha,
    const double *a, int lda, const double *b, int ldb, double beta, double *c, int ldc)"""


@pytest.fixture(scope="module")
def matches(loops):
    fixed = {"order": 101, "ta": 111, "tb": 111}
    gemm = al.synthesize("libopenblas.so.0", GEMM, fixed=fixed)
    return al.match(loops("products.c"), gemm, keep_slower=True)


def test_each_product_is_bound_whatever_its_form(matches):
    calls = {each.kernel.function: each.call.partition("111, 111, ")[2] for each in matches}
    assert calls == {
        "plain": "m, n, k, 1, a, k, b, n, 0, c, n)",
        "shuffled": "m, n, k, -scale, a, k, b, n, 1, c, n)",
        "fixed": "20, 24, 28, 2.5, A, 28, B, 24, 1, C, 24)",
        "zeroed": "a_rows, b_cols, a_cols, 1, a_data, a_cols, b_data, b_cols, 1, c_data, c_cols)",
        "blocked": "n, n, n, 1, a, n, b, n, 1, c, n)",
        "by_rows": "m, n, k, 1, a, k, b, n, 0, c, n) on copies of the rows",
        "sometimes_aliased": "n, n, n, 1, a, n, b, n, 1, c, n)",
    }


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("short", "no model"),
        ("transposed", "no model"),
        ("constant", "no model"),
        ("capped", "n=4"),
        ("clamped", "differs"),
        ("aliased", "overlap"),
    ],
)
def test_a_near_miss_is_not_matched(matches, name, reason):
    reasons = {kernel.function: why for kernel, why in matches.unmatched.items()}
    assert reason in reasons[f"near_{name}"]


def test_the_new_program_prints_the_same_at_other_sizes(matches, tmp_path):
    assert matches.trial.equal
    original = matches[0].kernel.run.program
    subprocess.run(["make", "-s", "CC=gcc"], cwd=matches.export(tmp_path), check=True)
    assert b"cblas_dgemm" in (tmp_path / "products").read_bytes()
    for size in ("1", "5", "33"):
        expected = original.run(size, trace=False).stdout
        assert matches.program.run(size, trace=False).stdout == expected
        assert subprocess.check_output([tmp_path / "products", size], text=True) == expected


def test_results(matches):
    table = matches.to_pandas()
    assert list(table["function"]) == [each.kernel.function for each in matches]
    assert (table["speedup"] == table["original_seconds"] / table["seconds"]).all()
    html = matches._repr_mimebundle_()["text/html"]
    assert "7 of 14 kernels matched" in html
    assert "i &lt; (m)" in html
    assert "cblas_dgemm(order" in matches[0]._repr_mimebundle_()["text/html"]
