from tests.toolchain.helpers import output, printing


def test_a_helper_that_only_the_bundled_compiler_has_is_linked(write):
    wide = "struct wide { int part[8]; }; _Atomic struct wide shared;"
    wide += "int last(void) { shared = (struct wide){{[7] = 5}}; struct wide w = shared;"
    wide += " return w.part[7]; }"
    assert output(write("wide.c", printing("last()", wide))) == "5"


def test_wide_division_and_complex_products_are_linked(write):
    values = "volatile __int128 big = (__int128)21 << 70; volatile _Complex double z = 2;"
    expression = "(int)(big / (big / 7)) + (int)(z * z)"
    assert output(write("helpers.c", printing(expression, values))) == "11"
