import dataclasses
import json
import zipfile
from unittest import mock

import networkx as nx
import numpy as np
import pygraphviz
import pytest
from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main
from atlaslab.trace import memory
from atlaslab.trace.memory import tables

# Each of these is one loop over 1,000 ints, which is 4,000 bytes.
PRELUDE = """#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define ALONE __attribute__((noinline))
enum { N = 1000 };
volatile int sink;
#define WRITER(name) ALONE void name(int *a) { for (int i = 0; i < N; i++) a[i] = i * 7 % 1000; }
#define READER(name) ALONE void name(int *a) { int s = 0; for (int i = 0; i < N; i++) s += a[i]; sink = s; }
WRITER(fill)
WRITER(refill)
READER(use)
READER(reuse)
int a[N], b[N];
"""  # noqa: E501


@pytest.fixture
def record(tmp_path):
    def record(code, suffix="c", timeout=None, **options):
        source = tmp_path / f"flow.{suffix}"
        source.write_text(PRELUDE + code)
        program = al.load(source, **options)
        run = program.run(memory=True, timeout=timeout)
        plain = program.run(trace=False, timeout=timeout)
        assert (run.stdout, run.stderr, run.exit_code) == (
            plain.stdout,
            plain.stderr,
            plain.exit_code,
        )
        return run

    return record


def flows(run, **thresholds):
    found = {}
    for a, b, size in al.dataflow(al.find_kernels(run, **thresholds)).edges(data="bytes"):
        found[a.function, b.function] = found.get((a.function, b.function), 0) + size
    return found


def facts(run, name, **thresholds):
    graph = al.dataflow(al.find_kernels(run, **thresholds))
    return {kernel.function: value for kernel, value in graph.nodes(data=name)}


@pytest.mark.parametrize("opt", [0, 2])
def test_copies_and_the_heap(record, opt):
    code = """READER(copied)
    READER(grown)
    READER(recycled)
    READER(cleared)
    int main(void) {
        int *p = malloc(4 * N), *q = malloc(4 * N);
        fill(p); memcpy(q, p, 4 * N); copied(q);
        int *moved = realloc(p, 1 << 24); grown(moved);
        free(q); q = malloc(4 * N); recycled(q);
        refill(q); use(q); memset(q, 0, 2 * N); cleared(q);
    }"""
    assert flows(record(code, opt=opt)) == {
        ("fill", "copied"): 4000,
        ("fill", "grown"): 4000,
        ("refill", "use"): 4000,
        ("refill", "cleared"): 2000,
    }


@pytest.mark.parametrize("opt", [0, 2])
def test_dead_stack_and_the_library_leave_no_stale_writer(record, opt):
    code = """struct big { int items[N]; };
    READER(by_value)
    ALONE void first(void) { int local[N]; fill(local); use(local); }
    ALONE void second(void) { int local[N]; reuse(local); }
    ALONE void sized(int n) { int local[n]; reuse(local); }
    ALONE void passed(struct big copy) { by_value(copy.items); }
    ALONE void passing(void) { static struct big big; passed(big); }
    ALONE void varied(int n, ...) {
        va_list rest; va_start(rest, n);
        while (n--) sink = va_arg(rest, int);
    }
    int main(void) {
        first(); second(); first(); sized(N + sink % 2); first(); passing();
        first(); varied(5, 1, 2, 3, 4, 5);
        refill(a); fread(a, 4, N, fopen("/dev/zero", "r")); reuse(a);
    }"""
    assert flows(record(code, opt=opt), hot=1) == {("fill", "use"): 4 * 4000}


def test_strings(record):
    code = """char text[4 * N + 1], copy[4 * N + 1];
    ALONE void print(void) { for (int i = 0; i < N; i++) sprintf(text + 4 * i, "%04d", i); }
    ALONE void scan(void) { for (int i = 0; i < N; i++) sink = strncmp(copy + 4 * i, "0x", sink & 0 | 4); }
    int main(void) { print(); strcpy(copy, text); scan(); puts(copy); }"""  # noqa: E501
    assert flows(record(code)) == {("print", "scan"): 2 * 1000}


def test_a_byte_counts_once_however_often_it_is_read_and_in_each_calling_context(record):
    code = """ALONE void often(int *p) { for (int i = 0; i < 600; i++) use(p); }
    int main(void) { fill(a); fill(b); often(a); use(b); }"""
    graph = al.dataflow(al.find_kernels(record(code)))
    fill_a, fill_b, often, use_a, use_b = graph
    assert list(graph.edges(data="bytes")) == [(fill_a, use_a, 4000), (fill_b, use_b, 4000)]
    assert [graph.nodes[k]["footprint"] for k in (often, use_a)] == [4004, 4000]  # with `sink`
    folded = al.dataflow(graph.kernels, depth=0)
    assert folded[fill_a][often]["bytes"] == 4000 and use_a not in folded


@pytest.mark.parametrize("opt", [0, 2])
def test_distances(record, opt):
    code = """int grid[40][N], long_row[3000000];
    ALONE void prefix(void) { for (int i = 1; i < N; i++) a[i] += a[i - 1]; }
    ALONE void third(void) { for (int i = 3; i < N; i++) a[i] = a[i - 3] + 1; }
    ALONE void ahead(void) { for (int i = 1; i < N; i++) a[i - 1] = a[i] + 1; }
    ALONE void far(void) { for (int i = 2000000; i < 3000000; i++) long_row[i] = long_row[i - 700001]; }
    ALONE void row(int *to, int *from) { for (int i = 0; i < N; i++) to[i] = from[i] + 1; }
    ALONE void rows(void) { for (int y = 5; y < 40; y++) row(grid[y], grid[y - 5]); }
    ALONE void scratch(void) { for (int i = 0; i < 9; i++) { refill(b); row(grid[i], b); } }
    ALONE void get(int i) { if (i < 0) puts(""); long_row[i + 400000] = long_row[i]; }
    ALONE void calls(void) { for (int i = 0; i < 1500000; i++) get(i - sink); }
    int main(void) { prefix(); third(); ahead(); far(); rows(); scratch(); calls(); use(a); }"""  # noqa: E501
    run = record(code, opt=opt)
    independent = dict.fromkeys(("ahead", "row", "scratch", "refill", "use"))
    distances = {"prefix": 1, "third": 3, "far": 700001, "rows": 5, "calls": 400000}
    assert facts(run, "distance") == distances | independent
    assert facts(run, "dependent") == dict.fromkeys(distances, True) | dict.fromkeys(
        independent, False
    )
    if opt:
        assert {k: v for k, v in facts(run, "recurrences").items() if v} == {"use": ("s",)}


def test_recursion_callbacks_and_irreducible_loops(record):
    code = """ALONE int total(int *p, int n) { return n == 1 ? *p : total(p, n / 2) ^ total(p + n / 2, n - n / 2) * 3; }
    int order(const void *x, const void *y) { return *(int *)x - *(int *)y; }
    ALONE void tangled(int i) {
        if (i) goto middle;
        while (i < N - 4) { b[i + 4] = b[i]; i++; middle: b[i + 4] = b[i] + 1; i++; }
    }
    int main(void) { fill(a); sink = total(a, N); qsort(a, N, 4, order); tangled(1); }"""  # noqa: E501
    run = record(code, opt=0)
    assert flows(run, hot=100) == {("fill", "total"): 4000, ("fill", "order"): 4000}
    dependent = {"fill": False, "total": None, "order": None, "tangled": True}
    assert facts(run, "dependent", hot=100) == dependent
    assert facts(run, "distance", hot=100)["tangled"] == 2


def test_exceptions_and_containers(record):
    code = """#include <vector>
    ALONE void fail(int *p) { refill(p); throw 1; }
    ALONE void grow(std::vector<int> &v) { for (int i = 0; i < N; i++) v.push_back(i); }
    int main() {
        std::vector<int> v;
        grow(v); use(v.data());
        try { fail(a); } catch (int) { reuse(a); }
    }"""
    assert flows(record(code, "cpp")) == {("grow", "use"): 4000, ("refill", "reuse"): 4000}


def test_threads_count_exactly(record):
    code = """int shared[200][N], own[4][N];
    pthread_barrier_t together;
    ALONE void every(void) { for (int i = 0; i < 200; i++) use(shared[i]); }
    void *work(void *mine) { pthread_barrier_wait(&together); every(); refill(mine); return 0; }
    int main(void) {
        for (int i = 0; i < 200; i++) fill(shared[i]);
        pthread_t threads[4];
        pthread_barrier_init(&together, 0, 4);
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, own[i]);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }
        for (int i = 0; i < 4; i++) reuse(own[i]);
    }"""
    run = record(code)
    assert flows(run) == {("fill", "use"): 200 * 4000, ("refill", "reuse"): 4 * 4000}
    assert facts(run, "footprint")["refill"] == 4 * 4000
    assert not facts(run, "dependent")["every"]


def test_a_crash_a_jump_a_signal_and_a_child_keep_what_was_counted(record):
    code = """jmp_buf back;
    void handle(int number) { reuse(b); }
    ALONE void leap(void) { for (int i = 0; i < 9; i++) { refill(b); if (!sink) longjmp(back, 1); } }
    READER(in_child)
    int main(void) {
        fill(a);
        if (!fork()) { in_child(a); refill(a); _exit(7); }
        int status; wait(&status); printf("%d %p\\n", status, getenv("ATLASLAB_MEMORY")); fflush(0);
        if (!setjmp(back)) leap();
        signal(SIGUSR1, handle); raise(SIGUSR1);
        use(a);
        *(volatile int *)8 = 1;
    }"""  # noqa: E501
    run = record(code)
    assert run.exit_code == -11
    assert flows(run) == {("fill", "use"): 4000, ("refill", "reuse"): 4000}


def test_a_program_with_an_allocator_of_its_own(record):
    code = """static _Alignas(16) char heap[1 << 20]; static size_t used;
    void *malloc(size_t size) { used += (size + 15) & -16; return heap + used - ((size + 15) & -16); }
    void *calloc(size_t n, size_t size) { return malloc(n * size); }
    void free(void *block) {}
    int main(void) { int *p = malloc(4 * N); fill(p); use(p); printf("%d\\n", sink); }"""  # noqa: E501
    assert flows(record(code)) == {("fill", "use"): 4000}


def test_a_threaded_interpreter_builds_and_counts(record):
    """With a probe inlined at each of its accesses, this takes the code generator minutes."""
    step = "op{0}: b[pc] ^= b[pc / 2] + {0}; if (++pc == N) return; goto *ops[a[pc] % 320];"
    labels = ", ".join(f"&&op{n}" for n in range(320))
    code = f"ALONE void run(void) {{ static void *ops[] = {{{labels}}}; int pc = 0;\n"
    code += "\n".join(map(step.format, range(320))) + "} int main(void) { fill(a); run(); }"
    graph = al.dataflow(al.find_kernels(record(code), hot=2, recur=0), depth=0)
    assert graph.size("bytes") == 4 * 999  # all of `a` but the first


def test_crowded_cells_give_the_same_graph_and_are_saved(record, monkeypatch, tmp_path):
    code = """void *work(void *p) { use(a); refill(p); return 0; }
    ALONE void bytes(char *p) { for (int i = 0; i < 4 * N; i += 3) p[i] = i; }
    int main(void) {
        int *p = malloc(4 * N), *fence = malloc(1), *old = malloc(8 * N), *last = malloc(1);
        refill(old); reuse(old + N); bytes((char *)old); fill(old); free(old);
        for (int round = 0; round < 2; round++) {
            if (round) p = realloc(p, 8 * N); else fill(p);
            use(p);
        }
        memcpy(a, p, 4 * N);
        pthread_t threads[2];
        for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, work, i ? b : p);
        for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
    }"""
    usual = record(code, opt=0)
    monkeypatch.setattr(tables, "CROWDING", 0)
    usual.program.run(memory=True).save(file := tmp_path / "crowded.atlas")
    crowded = al.open(file)
    assert "row_bits" not in usual.memory and crowded.memory["row_bits"].any()
    assert json.loads(zipfile.ZipFile(file).read("run.json"))["version"] == 2
    for hot in (1, 512):
        graphs = (al.dataflow(al.find_kernels(run, hot=hot)) for run in (usual, crowded))
        assert len({graph.to_json() for graph in graphs}) == 1


def test_out_of_room_gives_lower_bounds_and_says_so(edges, monkeypatch):
    monkeypatch.setattr(tables, "STEP_LIMIT", len(edges.memory["step_place"]) // 2)
    run = edges.program.run(100, memory=True)
    whole, part = (al.dataflow(al.find_kernels(each)) for each in (edges, run))
    assert run.stdout == edges.stdout and run.line_counts == edges.line_counts
    assert whole.complete and not part.complete and "lower bounds" in repr(part)
    assert 0 < part.size("bytes") < whole.size("bytes")
    for a, b, size in part.edges(data="bytes"):
        assert size <= whole[whole.kernels[a.index]][whole.kernels[b.index]]["bytes"]
    assert (part.to_pandas("kernels").footprint <= whole.to_pandas("kernels").footprint).all()


@pytest.fixture(scope="module")
def edges():
    return al.load(al.examples.path("edges")).run(100, memory=True)


def test_a_program_that_is_stopped_before_it_starts_has_no_flows(edges, tmp_path):
    (early := tmp_path / "early.sh").write_text("#!/bin/sh\nkill -9 $$")
    early.chmod(0o755)
    _, *blocks = memory._build(edges.program)
    with mock.patch.object(memory, "_build", return_value=(early, *blocks)):
        run = edges.program.run(memory=True)
    assert run.exit_code == -9 and not al.dataflow(al.find_kernels(run))


def test_the_path_trace_is_the_same_with_memory(edges):
    assert edges.line_counts == edges.program.run(100).line_counts


def test_a_saved_run_answers_for_any_thresholds(edges, tmp_path):
    edges.save(tmp_path / "edges.atlas")
    opened = al.open(tmp_path / "edges.atlas")
    assert flows(opened)["smooth", "gradient"] == 100 * 98
    assert flows(opened, method="affinity") == flows(edges, method="affinity")
    assert set(flows(opened, hot=9900)) == {("draw_squares", "highlight"), ("highlight", "main")}
    assert "no kernel" in repr(al.dataflow(al.find_kernels(opened, hot=10**9)))


def test_exports(edges):
    graph = al.dataflow(al.find_kernels(edges))
    total = graph.size("bytes")
    assert nx.is_directed_acyclic_graph(graph) and graph.copy().size("bytes") == total
    assert graph.to_pandas().bytes.sum() == total
    assert list(graph.to_pandas("kernels").index) == [kernel.index for kernel in graph]
    assert sum(edge["bytes"] for edge in json.loads(graph.to_json())["edges"]) == total
    assert len(pygraphviz.AGraph(string=graph.to_dot()).edges()) == len(graph.edges)
    assert "histogram at edges.c:32: depends at distance 1" in repr(graph)


def test_the_command():
    words = ["dataflow", str(al.examples.path("edges")), "--depth", "0", "--", "100"]
    assert "9,800" in CliRunner().invoke(main, words).output


def test_mistakes(edges):
    with pytest.raises(al.AtlasError, match="again with memory=True"):
        al.dataflow(al.find_kernels(edges.program.run(100)))
    with pytest.raises(al.AtlasError, match="needs kernels"):
        al.dataflow(edges)
    with pytest.raises(al.AtlasError, match="depth is -1"):
        al.dataflow(al.find_kernels(edges), depth=-1)


@pytest.mark.parametrize("name", ["step_source", "step_place", "place_context", "context_parent"])
@pytest.mark.parametrize("damage", [lambda a: a + 10**6, lambda a: a[:-1], np.float64])
def test_damaged_tables_are_refused(edges, name, damage):
    run = dataclasses.replace(edges, memory=edges.memory | {name: damage(edges.memory[name])})
    with pytest.raises(al.AtlasError, match="damaged"):
        al.dataflow(al.find_kernels(run))
