import struct

import pytest

import atlaslab as al
from atlaslab.kernels.capture import Ending, capture

SOURCE = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int from[600], to[600], rows[40][64];
__attribute__((noinline)) long scale(int by) {
  long sum = 0;
  for (int i = 0; i < 600; i++) sum += to[i] = from[i] * by;
  return sum;
}
__attribute__((noinline)) void nest(int n) {
  for (int r = 1; r < n; r++) {
    memcpy(rows[r], rows[r - 1], sizeof rows[r]);
    for (int c = 0; c < 64; c++) rows[r][c] += c;
  }
}
__attribute__((noinline)) long descend(int depth);
__attribute__((noinline)) long unwind(int depth) { return descend(depth - 1) ^ scale(11 * depth); }
long descend(int depth) { return depth ? unwind(depth) ^ 1 : getchar(); }
void *worker(void *by) {
  long sum = 0;
  for (int i = 0; i < 600; i++) sum += to[i] = from[i] * (long)by;
  return (void *)sum;
}
int main(int argc, char **argv) {
  int step = 0;
  if (scanf("%d", &step) != 1 || !fopen(argv[1], "r")) return 3;
  for (int i = 0; i < 600; i++) from[i] = i * step;
  printf("%ld\n", scale(2));
  printf("%ld\n", scale(5));
  printf("%ld\n", descend(argc - 1));
  nest(38 + argc);
  pthread_t thread;
  pthread_create(&thread, 0, worker, (void *)7);
  pthread_join(thread, 0);
  fputs("x", fopen(argv[1], "a"));
}
"""


@pytest.fixture(scope="module", params=[0, 2])
def program(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("capture") / "scale.c"
    source.write_text(SOURCE)
    return al.load(source, opt=request.param)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.fixture
def kernels(program, log):
    return al.find_kernels(program.run(log, stdin="3"))


def ints(memory):
    (data,) = memory.spans.values()
    return list(struct.unpack(f"{len(data) // 4}i", data))


def test_each_caller_recursion_and_thread_gives_its_own_values(kernels):
    scales = [kernel for kernel in kernels if kernel.function in ("scale", "worker")]
    for kernel, by in zip(scales, (2, 5, 11, 7), strict=True):
        (snapshot,) = capture(kernel)
        assert (snapshot.ending, snapshot.steps) == (Ending.LEFT, kernel.iterations)
        assert ints(snapshot.read) == [3 * i for i in range(600)]
        assert ints(snapshot.written) == [3 * i * by for i in range(600)]
        assert list(snapshot.outputs.values()) == [struct.pack("q", sum(ints(snapshot.written)))]


def test_a_nest_reads_only_what_it_has_not_written(kernels):
    (snapshot,) = capture(next(k for k in kernels if k.function == "nest" and k.children))
    assert ints(snapshot.read) == [0] * 64
    assert ints(snapshot.written) == [r * c for r in range(1, 40) for c in range(64)]


def test_it_says_so_runs_once_and_stops_early(kernels, log, capsys):
    inner = next(k for k in kernels if k.function == "nest" and not k.children)
    assert len(capture(inner, entries=5)) == 5
    capture(inner, entries=5)
    assert capsys.readouterr().err.count("Running scale.c again") == 1
    assert log.read_text() == "x"


def test_a_program_that_goes_another_way_is_reported(kernels, log):
    log.unlink()
    with pytest.raises(al.AtlasError, match="ended with status 3 without"):
        capture(kernels[0])


def test_a_run_in_place_of_a_kernel_is_explained(kernels):
    with pytest.raises(al.AtlasError, match="one kernel, not Run"):
        capture(kernels.run)


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("ending", ["exit(0)", "longjmp(back, 1)", "*nowhere = 1"])
def test_a_loop_that_is_never_left_is_cut_halfway(tmp_path, ending, opt):
    source = tmp_path / "endless.c"
    source.write_text(f"""
        #include <setjmp.h>
        #include <stdlib.h>
        int squares[2000], *nowhere;
        jmp_buf back;
        __attribute__((noinline)) void check(int i) {{ if (i == 999) {ending}; }}
        int main(void) {{
          if (!setjmp(back)) for (int i = 0;; i++) squares[i] = i * i, check(i);
        }}
    """)
    kernels = al.find_kernels(al.load(source, opt=opt).run())
    (snapshot,) = capture(kernels[-1])
    assert snapshot.ending == Ending.CUT
    assert ints(snapshot.written) == [i * i for i in range(500)]


def test_a_recursion_that_fits_the_stack_only_when_optimised_is_captured(tmp_path, capsys):
    mixing = "a = a * 31 + seed[1]; a ^= a >> 7; if (a == 5) seed[2] = a;" * 12
    (tmp_path / "deep.c").write_text(
        f"""volatile long seed[3] = {{0, 1}}; int cells[600];
        __attribute__((noinline)) long fill(void) {{
          for (int i = 0; i < 600; i++) cells[i] = 3 * i;
          return cells[seed[1]];
        }}
        long down(long n, unsigned long a) {{
          {mixing}
          long below = n ? down(n - 1, a) : fill();
          return seed[0] = below ^ a;
        }}
        int main(void) {{ down(150000, 1); return 0; }}"""
    )
    run = al.load(tmp_path / "deep.c").run()
    assert run.exit_code == 0
    (entry,) = capture(next(k for k in al.find_kernels(run) if k.function == "fill"))
    assert ints(entry.written) == [3 * i for i in range(600)]
    assert capsys.readouterr().err.count("again") == 2
