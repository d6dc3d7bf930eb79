"""Each way that control can move gives exact counts and the untraced program's result."""

import pytest

import atlaslab as al
from tests.kernels.properties import assert_legal
from tests.trace.oracles import assert_exact, native, write

HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("pthread", "setjmp", "signal", "stdio", "stdlib", "sys/time", "sys/wait", "unistd")
)
HEADERS += "#define KEEP __attribute__((noinline))\nstatic volatile unsigned sum;\n"


def repeated(pattern, count):
    return "\n".join(pattern.replace("#", str(n)) for n in range(count))


C = {
    "function pointers": """
        static int add(int x) { return x + 1; }
        static int twice(int x) { int s = 0; for (int i = 0; i < x % 9; i++) s += i ^ x; return s; }
        int (*volatile table[])(int) = {add, twice, abs};
        KEEP int last(int i) { return table[i % 3](i); }
        int main(void) { for (int i = 0; i < 999; i++) sum += table[i % 3](i) + last(i + 1);
                         printf("%u", sum); }""",
    "callbacks": """
        static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
        static int nested(const void *a, const void *b) {
            int pair[] = {*(int *)b, 7, *(int *)a}; qsort(pair, 3, sizeof(int), order);
            return order(a, b); }
        int main(void) { int v[300]; for (int i = 0; i < 300; i++) v[i] = i * 7919 % 1009;
                         qsort(v, 300, sizeof(int), nested); printf("%d", v[99]); }""",
    "longjmp across frames of one function": """
        KEEP void dive(int depth, jmp_buf *outer, jmp_buf *outermost) {
            jmp_buf here;
            if (setjmp(here)) { sum += depth; return; }
            if (depth == 5) longjmp(sum % 2 ? *outer : *outermost, 1);
            dive(depth + 1, &here, depth == 1 ? &here : outermost);
            sum += 100; }
        int main(void) { for (int i = 0; i < 600; i++) { dive(0, 0, 0); sum += i % 3; }
                         printf("%u", sum); }""",
    "recursions of every signature": """
        #include <stdarg.h>
        struct big { long a[5]; }; struct pair { double x, y; };
        void none(void) { if (sum++ % 9) { none(); sum += 9; } }
        KEEP double real(float x, signed char n) { return n > -3 ? real(x / 2, n - 1) / x + 1 : x; }
        KEEP _Bool odd(unsigned short n) { _Bool r = n && !odd(n - 1); sum += r; return r; }
        KEEP char *same(char *p, int n) { if (n) same(p, n - 1), sum++; return p; }
        KEEP struct big grow(struct big b) { if (b.a[0]++ < 9) b = grow(b); b.a[1]++; return b; }
        KEEP struct pair both(int n) { struct pair p = {1, 2}; if (n) p.x = both(n - 1).y / n;
                                       return p; }
        KEEP int many(int n, ...) { va_list v; va_start(v, n); int x = va_arg(v, int); va_end(v);
                                    return n ? many(n - 1, x + n) / 2 + 9 : x; }
        KEEP int hop(int n) { static void *to[] = {&&a, &&b}; if (!n) return 0; goto *to[n % 2];
                              a: sum += hop(n - 1); b: return n + hop(n / 2) / 2; }
        int walk(int n); int (*volatile again)(int) = walk;
        int walk(int n) { if (n < 2) return n; int a = walk(n - 1); return a ^ again(n - 2) * 3; }
        int main(void) { for (int i = 0; i < 12; i++) { none(); int n = walk(i); n += hop(i);
            printf("%d %g %d ", n, real(3, i), odd(i));
            printf("%s %ld ", same("a", i), grow((struct big){{i}}).a[1]);
            printf("%g %d %u ", both(i).x, many(i, 4), sum); } }""",
    "computed goto": """
        int main(void) {
            static void *ops[] = {&&add, &&shift, &&test}; int pc = 0;
            goto *ops[sum];
            add: sum += pc; goto *ops[++pc % 3];
            shift: sum = sum * 3 + 1; goto *ops[pc++ % 7 ? 2 : 0];
            test: if (pc < 5000) goto *ops[pc++ % 2];
            printf("%u", sum); }""",
    "asm goto": """
        int main(void) { for (int i = 0; i < 700; i++) { asm goto("" :::: skip); sum += i; skip:; }
                         printf("%u", sum); }""",
    "huge switch": "int main(void) { for (int i = 0; i < 9000; i++) switch (i * 7 % 1600) {"
    + repeated("case #: sum = sum * # + i; if (sum & 4) break;", 1500)
    + '} printf("%u", sum); }',
    "2^100 paths": "int main(void) { unsigned s = 1; for (int i = 0; i < 700; i++) {"
    + repeated("s = s * 1103515245 + 12345; if (s >> 20 & 1) sum += #;", 100)
    + '} printf("%u", sum); }',
    "more paths than one word numbers": repeated(
        "KEEP void f#(unsigned s) {" + "if ((s *= 2654435761u) >> 31) sum++;" * 12
        + "for (unsigned i = s % 5; i; i--) sum += i; }", 20)
    + "int main(void) { for (int i = 0; i < 300; i++) {" + repeated("f#(i + #);", 20)
    + '} printf("%u", sum); }',
    "small loops with constant bounds": """
        int main(void) { for (int n = 0; n < 600; n++) {
            for (int i = -1; i <= 1; i++) {
                for (unsigned j = 9; j > 2; j -= 3) sum += i * j;
                for (signed char k = 120; k > 0; k += 3) for (long l = 0; l != 4; l++) sum ^= k + l;
            }
          for (int i = 0; i < 3; i++) for (int j = 0; j < 3; j++) for (int k = 0; k < 3; k++) sum++;
            for (int i = 0; i < 5; i++) { sum++; if (sum % 7 == 0) break; }
            for (int i = 0; i < 100; i++) for (int j = 0; j < 3; j++) sum += j;
            for (int i = 0; i < 4; i++) for (int j = 0; j < n % 3; j++) sum += j;
        } printf("%u", sum); }""",
    "many calls in a row": "KEEP void f(void) { sum++; } int main(void) { while (sum < 300000) {"
    + "f(); getuid();" * 150 + '} printf("%u", sum); }',
    "deep recursion": """
        KEEP void down(int n) { if (n) down(n - 1); sum += n; }
        int main(void) { down(150000); printf("%u", sum); }""",
    "mutual recursion by tail calls": """
        int odd(int); KEEP int leaf(int n) { return n + sum; }
        KEEP int even(int n) { if (n == 0) return leaf(1); return odd(n - 1); }
        KEEP int odd(int n) { if (n == 0) return 0; if (n % 50 == 1) sum += even(0);
                              return even(n - 1); }
        int main(void) { for (int i = 0; i < 200; i++) sum += even(i) & 1; printf("%u", sum); }""",
    "constructors and atexit": """
        __attribute__((constructor)) static void early(void) { while (sum < 600) sum++; }
        __attribute__((destructor)) static void late(void) { printf(" %u", sum); }
        static void bye(void) { for (int i = 0; i < 900; i++) sum += i; }
        int main(void) { atexit(bye); printf("%u", sum); return 3; }""",
    "exit from a callee in a loop": """
        static void bye(void) { printf("%u", sum); }
        KEEP void step(int i) { for (int j = 0; j < 3; j++) sum += j; if (i == 777) exit(4); }
        int main(void) { atexit(bye); for (int i = 0;; i++) step(i); }""",
    "_exit from a callee in a loop": """
        KEEP void step(int i) { sum += i; if (i == 777) _exit(5); }
        int main(void) { for (int i = 0;; i++) step(i); }""",
    "fork": """
        KEEP void spin(int n) { for (int i = 0; i < n; i++) { if (i % 3) sum += i; } }
        int main(void) { for (int i = 0; i < 3; i++) { int status;
            if (!fork()) { spin(900000); exit(i); }
            spin(2000); wait(&status); sum += status; } printf("%u", sum); }""",
    "swapcontext": """
        #include <ucontext.h>
        static ucontext_t outer, inner; static char room[1 << 16];
        KEEP void yield(void) { swapcontext(&inner, &outer); sum++; }
        static void body(void) { for (;;) { sum += 2; yield(); } }
        int main(void) { getcontext(&inner); inner.uc_stack = (stack_t){room, 0, sizeof room};
            makecontext(&inner, body, 0);
            for (int i = 0; i < 700; i++) swapcontext(&outer, &inner); printf("%u", sum); }""",
}  # fmt: skip

STREAMS = {
    "signal handlers": """
        static void inner(int n) { for (int i = 0; i < 5; i++) sum += n; }
        static void outer(int n, siginfo_t *info, void *context) { sum += info->si_signo;
                                                                   raise(SIGUSR2); }
        int main(void) { struct sigaction action = {.sa_sigaction = outer, .sa_flags = SA_SIGINFO};
            sigaction(SIGUSR1, &action, 0); signal(SIGUSR2, inner);
            for (int i = 0; i < 600; i++) raise(SIGUSR1);
            printf("%u %d %d", sum, signal(SIGUSR2, SIG_DFL) == inner,
                   signal(SIGSEGV, SIG_DFL) == SIG_DFL); }""",
    "siglongjmp out of a handler": """
        static sigjmp_buf back;
        static void handler(int n) { sum++; siglongjmp(back, 1); }
        KEEP void work(void) { for (int i = 0; i < 9; i++) sum += i; raise(SIGUSR1); }
        int main(void) { signal(SIGUSR1, handler);
            for (volatile int i = 0; i < 60; i++) if (!sigsetjmp(back, 1)) work();
            printf("%u", sum); }""",
    "pthreads": """
        static void *work(void *out) { long s = 0;
            for (int i = 0; i < 200000; i++) { if (i % 3) s += i; else *(volatile long *)out = s; }
            if (s % 2) pthread_exit(0);
            return 0; }
        int main(void) { pthread_t t[40]; long out[40];
            for (int i = 0; i < 40; i++) pthread_create(t + i, 0, work, out + i);
            for (int i = 0; i < 40; i++) { pthread_join(t[i], 0); sum += out[i]; }
            printf("%u", sum); }""",
}

CPP = """
#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>
static unsigned sum;
struct Guard { ~Guard() { sum += 3; } };
struct Shape { virtual int area(int) const = 0; virtual ~Shape() = default; };
struct Square : Shape { int area(int n) const override { return n * n; } };
struct Odd : Shape {
    int area(int n) const override { if (n % 5 == 0) throw std::runtime_error("five"); return n; }
};
int descend(const Shape &shape, int n, int depth) {
    Guard guard;
    if (depth == 0) { if (n % 7 == 0) throw n; return shape.area(n); }
    if (depth != 2) return descend(shape, n, depth - 1) + 1;
    try { return descend(shape, n, depth - 1); } catch (int k) { if (k % 2) throw; return k; }
}
static struct Early { Early() { for (int i = 0; i < 9; i++) sum += i; } ~Early() { puts("."); } } e;
int main() {
    std::vector<std::unique_ptr<Shape>> shapes;
    shapes.emplace_back(new Square); shapes.emplace_back(new Odd);
    std::vector<int> areas;
    for (int n = 0; n < 900; n++) {
        try { areas.push_back(descend(*shapes[n % 2], n, 4)); }
        catch (const std::exception &) { sum++; } catch (...) { continue; }
    }
    std::sort(areas.begin(), areas.end(), [](int a, int b) { return a % 97 < b % 97; });
    printf("%u %zu", sum, areas.size());
}
"""


def check(source, opt, ordered=True):
    run = al.load(source, opt=opt).run()
    assert (run.exit_code, run.stdout) == native(source)
    assert_exact(run, ordered)
    assert_legal(al.find_kernels(run, hot=100))
    return run


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("name", C)
def test_c(name, opt, tmp_path):
    check(write(tmp_path, HEADERS + C[name]), opt)


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("name", STREAMS)
def test_several_streams(name, opt, tmp_path):
    check(write(tmp_path, HEADERS + STREAMS[name]), opt, ordered=False)


@pytest.mark.parametrize("opt", [0, 2])
def test_exceptions_and_virtual_calls(opt, tmp_path):
    run = check(write(tmp_path, CPP, "program.cpp"), opt)
    [loop] = (k for k in al.find_kernels(run) if k.function == "main" and k.parent is None)
    assert (loop.entries, loop.iterations) == (1, 901 if opt == 0 else 900)


def test_longjmp_lands_in_the_frame_that_it_names(tmp_path):
    source = write(tmp_path, HEADERS + C["longjmp across frames of one function"])
    outer = al.find_kernels(al.load(source, opt=0).run())[0]
    assert (outer.function, outer.entries, outer.iterations) == ("main", 1, 601)
    assert [(k.kind, k.entries, k.iterations) for k in outer.children] == [("recursion", 600, 3600)]


def test_tail_calls_use_no_stack(tmp_path):
    text = """
        int odd(int); int (*volatile pointer)(int) = odd;
        KEEP int even(int n) { if (n == 0) return 1; return pointer(n - 1); }
        KEEP int odd(int n) { if (n == 0) return 0; return even(n - 1); }
        int main(void) { return even(30000000); }"""
    run = al.load(write(tmp_path, HEADERS + text)).run()
    [kernel] = al.find_kernels(run)
    assert run.exit_code == 1
    assert (kernel.kind, kernel.entries, kernel.iterations) == ("recursion", 1, 15000001)


def test_timer_signals_land_anywhere_and_lose_nothing(tmp_path):
    text = """static volatile int ticks;
        static void tick(int n) { ticks++; }
        KEEP void step(int i) { if (i % 3) sum += i; }
        int main(void) { signal(SIGALRM, tick); int i = 0;
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
            do step(i++); while (ticks < 500);
            signal(SIGALRM, SIG_IGN); printf("%d %d", i, ticks); }"""
    run = al.load(write(tmp_path, HEADERS + text)).run()
    calls = {data["function"]: data["count"] for data in run.cfg.nodes.values() if
             data["label"] == "entry"}  # fmt: skip
    assert run.stdout == f"{calls['step']} {calls['tick']}"


def test_the_programs_own_memcpy_cannot_spoil_the_trace(tmp_path):
    text = """
        void *memcpy(void *to, const void *from, size_t n) {
            for (size_t i = 0; i < n; i++) ((volatile char *)to)[i] = ((char *)from)[i];
            return to; }
        struct big { int v[300]; } a, b;
        int main(void) { for (int i = 0; i < 600; i++) { a.v[i % 300] = i; b = a; } }"""
    [loop] = al.find_kernels(al.load(write(tmp_path, HEADERS + text), opt=0).run())
    assert (loop.function, loop.iterations) == ("main", 601)


def test_a_global_may_be_called_signal(tmp_path):
    text = "double signal[999]; int main(void) { for (int i = 0; i < 999; i++) signal[i] = i; }"
    assert al.find_kernels(al.load(write(tmp_path, text)).run())[0].iterations == 999


def test_vfork_leaves_the_parents_trace_alone(tmp_path):
    text = (
        """int main(void) { for (int i = 0; i < 20; i++) { if (!vfork()) _exit(0); wait(0); } }"""
    )
    run = al.load(write(tmp_path, HEADERS + text)).run()
    assert [(k.entries, k.iterations) for k in al.find_kernels(run, hot=1)] == [(1, 20)]


def test_the_same_loop_in_several_threads_is_one_kernel(tmp_path):
    text = """#include <thread>
        #include <vector>
        __attribute__((noinline)) void work(volatile long *out) {
            for (int i = 0; i < 50000; i++) *out = *out + i;
        }
        int main() { long out[4] = {}; std::vector<std::thread> threads;
            for (int t = 1; t < 4; t++) threads.emplace_back([&, t] { work(out + t); });
            work(out);
            for (auto &thread : threads) thread.join(); }"""
    [kernel] = al.find_kernels(al.load(write(tmp_path, text, "threads.cpp")).run())
    assert (kernel.function, kernel.line) == ("work", 4)
    assert (kernel.entries, kernel.iterations) == (4, 200000)


def test_a_helper_called_from_a_threads_loop_stays_under_that_loop(tmp_path):
    text = """void helper(void) { for (int i = 0; i < 99; i++) sum++; }
        void *work(void *calls) { for (int i = 0; i < 50; i++) if (calls) helper(); return 0; }
        int main(void) { helper();
            for (long calls = 0; calls < 2; calls++) {
                pthread_t t; pthread_create(&t, 0, work, (void *)calls); pthread_join(t, 0); } }"""
    outer, inner = al.find_kernels(al.load(write(tmp_path, HEADERS + text), opt=0).run())
    assert (outer.function, outer.entries, inner.parent, inner.entries) == ("work", 2, outer, 50)


def test_openmp_workers_join_the_loop_that_started_them(tmp_path):
    text = """int a[4000];
        int main(void) { for (int t = 0; t < 50; t++) {
        #pragma omp parallel for num_threads(4)
            for (int i = 0; i < 4000; i++) a[i] = a[i] * 3 + i;
        } }"""
    outer, inner = al.find_kernels(al.load(write(tmp_path, text), flags="-fopenmp").run())
    assert (outer.line, outer.entries, outer.iterations, inner.parent) == (2, 1, 50, outer)
    assert (inner.function, inner.entries, inner.iterations) == ("main", 200, 200000)


@pytest.mark.parametrize("opt", [0, 2])
def test_an_inline_function_seen_by_two_files(opt, tmp_path):
    header = (
        "inline int total(int n) { int s = 0;\nfor (int i = 0; i < n; i++) s = s * 3 % 7 + i;\n"
    )
    write(tmp_path, header + "return s; }", "shared.h")
    other = write(tmp_path, '#include "shared.h"\nint other(int n) { return total(n); }', "b.cpp")
    text = '#include "shared.h"\nint other(int); int main(int n, char **) {'
    main = write(tmp_path, text + "return total(700 * n) + other(900) < 0; }", "a.cpp")
    run = al.load([main, other], opt=opt).run()
    assert_exact(run)
    found = [(k.function, k.line, k.iterations - (opt == 0)) for k in al.find_kernels(run)]
    assert found == [("total", 2, 700), ("total", 2, 900)]
