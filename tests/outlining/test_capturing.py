import numpy as np
import pytest

import atlaslab as al

SIZES = """#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void scale(int n, int stride, double by, double *x) {
  for (int i = 0; i < n; i++) x[i * stride] *= by;
}
int main(int argc, char **argv) {
  void *kept[3000];
  for (int i = 0; i < 3000; i++) kept[i] = malloc(i % 90 + 1);
  double *x = malloc(200000 * sizeof *x);
  for (int i = 0; i < 3000; i += 1 + i % 3) free(kept[i]);
  for (int i = 0; i < 200000; i++) x[i] = i;
  for (int n = 1; n <= 20; n++) scale(n, 1, 1, x);
  for (int i = 0; i < 500; i++) scale(9, 1 + i % 2, 1, x);
  if (argc > 2) return puts("no more"), 3;
  scale(atoi(argv[1]), 1, 2, x + 10);
  fclose(fopen("finished", "w"));
  return kept[argc] == x;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sizes")


@pytest.fixture(scope="module")
def scale(folder):
    (folder / "sizes.c").write_text(SIZES)
    run = al.load(folder / "sizes.c").run(150000, cwd=folder)
    (folder / "finished").unlink()
    return al.outline(next(k for k in al.find_kernels(run, hot=1) if k.function == "scale"))


def test_calls_are_counted_by_size_and_the_program_stops_at_the_last(scale, folder, capsys):
    (folder / "finished").unlink(missing_ok=True)
    capture = scale.capture(calls=3)
    assert "Running sizes.c again" in capsys.readouterr().err
    assert not (folder / "finished").exists()
    counts = {size.values["n"]: size.count for size in capture.sizes}
    assert counts == dict.fromkeys([*range(1, 21), 150000], 1) | {9: 501}
    assert capture.complete
    assert capture.sizes[0].values == {"n": 9}, "the stride varied"
    calls = {call.values["n"]: call for call in capture.calls}
    assert len(calls) == 3
    assert calls[9].count == 501
    assert calls[150000].values == {"n": 150000, "stride": 1, "by": 2}
    assert np.array_equal(calls[150000].array("x"), np.arange(10, 200000))

    assert scale.capture(calls=3) is capture
    assert not capsys.readouterr().err


def test_other_arguments_and_features(scale):
    capture = scale.capture(["77"], calls=64, features={"second": "x[1]"})
    (call,) = (each for each in capture.calls if each.values["n"] == 77)
    assert call.values["second"] == 11
    assert scale.evaluate(call, {"last": "x[n - 1]", "twice": "2 * by"}) == {"last": 86, "twice": 4}


def test_a_program_that_never_gets_there(kernels_of):
    text = "int x[99]; int main(int c, char **v) {\n if (c > 1) return 3;\n"
    text += " for (int i = 1; i < 99; i++) x[i] = x[i - 1] * 3 + c;\n return x[50] & 1; }"
    with pytest.raises(al.AtlasError, match="status 3 without reaching"):
        al.outline(kernels_of(text)[0]).capture(["stop"])


@pytest.mark.parametrize("options", [{"calls": 0}, {"seconds": -1}, {"inputs": 5}])
def test_bad_options(scale, options):
    with pytest.raises(al.AtlasError):
        scale.capture(**options)


def test_rows_are_followed(outlined):
    rows = outlined("rows")
    call = rows.capture().calls[0]
    after = rows.run(rows.original, call).after
    before, got = (np.array([c.follow(row, "f8") for row in c.array("m")]) for c in (call, after))
    assert before[3, 4] == 4 * 3 % 7 / 3 + 1
    for i in range(1, 20):
        before[i, :20] += before[i - 1, :20] * 0.3
    assert np.array_equal(got, before)
    assert rows.measure(rows.build(), call, 0).ok
    assert "differs" in rows.measure(rows.build(rows.c.replace("0.3", "0.31")), call, 0).problem


def test_a_list_is_followed(outlined):
    walk = outlined("list")
    after = walk.run(walk.original, walk.capture().calls[0]).after
    assert after.array("sum_ref")[0] == sum(k * k for k in range(20))


def test_overlaps_are_kept(outlined):
    shift = outlined("overlapping")
    call = shift.capture().calls[0]
    assert call.overlaps == (("to", "from"),)
    assert np.array_equal(shift.run(shift.original, call).after.array("from"), np.arange(480))


def test_an_integer_among_floats_gets_no_tolerance(outlined):
    structs = outlined("structs")
    call = structs.capture().calls[0]
    assert structs.measure(structs.build(), call, 0).ok
    wrong = structs.build(structs.c.replace("hits = i", "hits = i + 1"))
    assert not structs.measure(wrong, call, 0).ok
