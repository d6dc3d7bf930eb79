"""However a program ends, its run has the trace so far and says what happened."""

import _thread
import os
import signal
import tempfile
import threading
from pathlib import Path

import pytest

import atlaslab as al
from atlaslab.trace import launch, store
from tests.trace.oracles import write

SPIN = """#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    if (argc > 1) fclose(fopen(argv[1], "w"));
    unsigned long x = argc, sum = 0;
    while (x != 0)
        sum += x = x * 6364136223846793005;
    return sum;
}"""
NOISE = """int main(void) { volatile unsigned sum = 0;
    for (unsigned i = 0, s = 1; i < 9000000; i++) if ((s = s * 1664525 + 1013904223) >> 31) sum++;
    return 7; }"""


def load(tmp_path, text, opt=2):
    return al.load(write(tmp_path, text), opt=opt)


@pytest.mark.parametrize("opt", [0, 2])
def test_a_crash_keeps_the_loop_and_names_the_line(opt, tmp_path):
    text = """#include <sys/mman.h>
    __attribute__((noinline)) void fill(volatile int *page) {
        for (int i = 0; i < 99999; i++)
            page[i] = i;
    }
    int main(void) {
        char *pages = mmap(0, 8192, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(pages + 4096, 4096, PROT_NONE);
        fill((int *)pages);
    }"""
    run = load(tmp_path, text, opt).run()
    assert run.exit_code == -signal.SIGSEGV
    assert [(place.function, place.line) for place in run.stack] == [("main", 9), ("fill", 4)]
    assert "Segmentation fault" in repr(run) and "fill at program.c:4" in repr(run)
    [loop] = al.find_kernels(run)
    # Unrolling may merge the stores of a few trips' counts.
    assert loop.iterations == pytest.approx(1025, abs=8 if opt else 0)


def test_abort_shows_the_call(tmp_path):
    text = "#include <assert.h>\nint main(int argc) {\nassert(argc == 9);\n}"
    run = load(tmp_path, text.replace("argc)", "argc, char **argv)")).run()
    assert (run.exit_code, run.stack[-1].line) == (-signal.SIGABRT, 3)
    assert "Assertion" in run.stderr


def test_a_stack_overflow_keeps_the_recursion(tmp_path):
    text = "int f(int n) { volatile char pad[999] = {}; return f(n + 1) + pad[5]; }\n"
    run = load(tmp_path, text + "int main(void) { return f(0); }", opt=0).run()
    assert run.exit_code == -signal.SIGSEGV
    assert run.stack[-1].function == "f" and len(run.stack) > 5000


@pytest.mark.parametrize("opt", [0, 2])
def test_a_time_out_keeps_the_loop_that_was_spinning(opt, tmp_path):
    run = load(tmp_path, SPIN, opt).run(timeout=0.5)
    assert run.timed_out and run.exit_code < 0
    [loop] = al.find_kernels(run)
    assert loop.line == run.stack[-1].line == 6 and loop.iterations > 100_000
    assert "timed out" in run.outcome


def test_an_interrupt_returns_the_run_so_far(tmp_path):
    program, started = load(tmp_path, SPIN), tmp_path / "started"

    def interrupt():
        while not started.exists():
            threading.Event().wait(0.02)
        threading.Event().wait(0.3)
        _thread.interrupt_main()

    threading.Thread(target=interrupt).start()
    run = program.run(started, timeout=60)
    assert run.interrupted and not run.timed_out
    assert al.find_kernels(run)[0].line == 6


def test_nothing_is_left_running_or_open(tmp_path):
    text = """#include <stdio.h>
    #include <unistd.h>
    int main(void) { int child = fork(); if (!child) { close(1); close(2); pause(); }
                     printf("%d", child); }"""
    program = load(tmp_path, text)
    program.run()
    before = len(os.listdir("/proc/self/fd")), threading.active_count()  # noqa: PTH208
    status = Path(f"/proc/{program.run().stdout}/status")
    assert (len(os.listdir("/proc/self/fd")), threading.active_count()) <= before  # noqa: PTH208
    for _ in range(200):
        if not status.exists() or "zombie" in status.read_text():
            return
        threading.Event().wait(0.02)
    pytest.fail("the child outlived the run")


def test_the_program_gets_its_input_and_nothing_of_ours(tmp_path):
    text = """#include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    int main(int argc, char **argv) { char folder[999];
        printf("%s|%s|%s|%d|%d|", argv[argc - 1], getcwd(folder, 999), getenv("COLOUR"),
               getenv("ATLASLAB_TRACE") != 0, dup(0));
        for (int c; (c = getchar()) != EOF;) putchar(c); }"""
    program, folder = load(tmp_path, text), tmp_path.resolve()
    options = {"cwd": folder, "env": {"COLOUR": "red"}}
    assert program.run("a b", **options).stdout == f"a b|{folder}|red|0|3|"
    assert program.run(["x", 2], stdin="é", **options).stdout == f"2|{folder}|red|0|3|é"
    assert program.run(args=["x", "y z"]).stdout.startswith("y z|")
    assert program.run(stdin=write(tmp_path, "file", "in.txt")).stdout.endswith("|file")
    assert program.run(stdin=b"\xff", trace=False).ending.stdout.endswith(b"|\xff")


def test_stdin_may_be_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert launch.invocation_of((), (), Path("~/in.txt"), None, None).stdin == tmp_path / "in.txt"


def test_endless_output_is_cut_in_the_middle(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "KEPT_BYTES", 1000)
    text = "#include <stdio.h>\n"
    text += 'int main(void) { for (int i = 0; i < 999999; i++) printf("%6d\\n", i); }'
    output = load(tmp_path, text).run().stdout
    assert output.startswith("     0\n") and output.endswith("999998\n")
    assert "left out 6,997,993 bytes" in output and len(output) < 2100


def test_the_size_limit_stops_recording_and_not_the_program(tmp_path):
    run = load(tmp_path, NOISE).run(limit=500_000)
    assert run.exit_code == 7 and run.trace.size <= 500_000
    assert "limit of 500,000 bytes" in run.outcome
    assert 100_000 < al.find_kernels(run)[0].iterations < 9_000_000


def test_a_full_disk_is_a_clear_error(tmp_path, monkeypatch):
    program = load(tmp_path, NOISE)
    monkeypatch.setattr(store, "_IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b", 0))  # noqa: PTH123, SIM115
    with pytest.raises(al.AtlasError, match=r"No space left on device.*TMPDIR"):
        program.run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": -1}, "timeout is -1"),
        ({"timeout": "5"}, "timeout is '5'"),
        ({"limit": 0}, "limit is 0"),
        ({"cwd": "/no/such/folder"}, "not a folder"),
        ({"stdin": Path("/no/such/file")}, "/no/such/file"),
        ({"stdin": 5}, "stdin must be"),
        ({"env": ["A=1"]}, "env must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(al.AtlasError, match=message):
        al.load(al.examples.path("sieve")).run(**options)


def test_an_untraced_run_says_that_it_has_no_trace():
    with pytest.raises(al.AtlasError, match="trace=False"):
        al.find_kernels(al.load(al.examples.path("sieve")).run(100, trace=False))
