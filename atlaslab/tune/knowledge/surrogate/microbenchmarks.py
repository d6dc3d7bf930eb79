"""Small loops that each time one property of a core, as one C program."""

from collections.abc import Sequence
from typing import NamedTuple

from atlaslab.tune.knowledge.surrogate.machine import LINE, PAGE


class Probe(NamedTuple):
    """`body` is written `copies` times in a loop, and is timed for each of its `events`."""

    body: str
    copies: int = 16
    events: int = 1
    setup: str = ""
    iterations: int = 2000


def _each(template: str, names: str = "abcdefgh") -> str:
    return " ".join(template.replace("#", name) for name in names)


def _branches(period: int) -> Probe:
    body = f"if (coins[turn++ & {period - 1}]) {{ KEEP(a); }} else {{ b++; KEEP(b); }}"
    return Probe(body, 1, iterations=max(period, 1 << 15))


_WALKED = 4096  # pages: more than a core remembers, but with few enough lines to cache
_PRODUCTS = _each("x# *= y; HOLD(x#);", "ghijkl")
# a to h are integers, and xa to xh doubles, whose values the compiler cannot know.
CORE = {
    "add": Probe("a += k; KEEP(a);", 64),
    "adds": Probe(_each("# += k; KEEP(#);"), 8, 8),
    "loads": Probe("(void)cell[0]; (void)cell[1]; (void)cell[2]; (void)cell[3];", 16, 4),
    "stores": Probe("cell[0] = a; cell[1] = a; cell[2] = a; cell[3] = a;", 16, 4),
    "floats": Probe(_each("x# += y; HOLD(x#);", "abcdef") + _PRODUCTS, 4, 12),
    "multiply": Probe("a *= k; KEEP(a);"),
    "divide": Probe("a = (unsigned)(a | 1 << 20) / (unsigned)k; KEEP(a);"),
    "divide_interval": Probe("KEEP(b); a = (unsigned)b / (unsigned)k; KEEP(a);", setup="b <<= 20;"),
    "float_add": Probe("xa += y;"),
    "float_multiply": Probe("xa *= y;"),
    "float_divide": Probe("xa /= y;"),
    "float_divide_interval": Probe(_each("x# /= y; HOLD(x#);"), 2, 8),
    "square_root": Probe("xa = sqrt(xa) + y;"),
    "convert": Probe("xa = (long)a; HOLD(xa); a = (long)xa;", 8, 2),
    "forward": Probe("cell[0] = cell[0] * k;"),
    "float_forward": Probe("real += y;"),
    "jump": Probe("KEEP(a);", 1, iterations=30000),
    "call": Probe("a = nothing(a);", 4),
    "page_walk": Probe(
        f"(void)lines[(turn++ & {_WALKED - 1}) * {(PAGE + LINE) // 8}];",
        8, setup=f"link_lines({2 * _WALKED * PAGE // LINE});", iterations=_WALKED // 4,
    ),
    "page": Probe(f"fresh[turn++ * {PAGE}] = 1;", 1, setup="renew();", iterations=256),
}  # fmt: skip
PERIODS = [1 << bits for bits in (4, 10, 11, 12, 13, 14, 15, 16, 18)]
BRANCHES = {f"branches {period}": _branches(period) for period in PERIODS}
LIBRARY = {
    **{
        name: Probe(f"xa = {call}; HOLD(xa);", 1)
        for name, call in {
            "exp": "exp(i * 1e-3)",
            "log": "log(i + 1.5)",
            "pow": "pow(i + 1.5, y)",
            "sin": "sin(i * 3e-3)",
            "floor": "floor(i * y)",
        }.items()
    },
    "malloc": Probe("free(held[i % 64]); held[i % 64] = malloc(16 + i % 5 * 16);", 1, 2),
    "string": Probe("memcpy(text, coins, k + 24); a += strlen(word + (i & 7));", 1, 2),
    "print": Probe('fprintf(sink, "%ld\\n", i);', 1, iterations=500),
    "character": Probe("putc(k, sink);", 1),
    "rand": Probe("a += rand();", 1),
}


def memory_probes(size: int) -> dict[str, Probe]:
    """Over `size` bytes, a power of two. Each trial goes on where the last one stopped."""
    mask, words = size // LINE - 1, LINE // 8
    bodies = {
        "latency": "cursor = *(void **)cursor;",
        "streaming": f"(void)lines[turn = (turn + {words}) & {size // 8 - 1}];",
        "scattered": f"(void)lines[((turn += 0x9e3779b97f4a7c15u) >> 36 & {mask}) * {words}];",
    }
    setup = f"link_lines({mask + 1}); cursor = resume;"
    return {f"{name} {size}": Probe(body, 8, 1, setup, 1024) for name, body in bodies.items()}


_HEAD = f"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#define KEEP(x) __asm__ volatile("" : "+r"(x))
#ifdef __x86_64__
#define HOLD(x) __asm__ volatile("" : "+x"(x))
#else
#define HOLD(x) __asm__ volatile("" : "+w"(x))
#endif
static volatile long three = 3, cell[4];
static volatile double near_one = 1.0000001, real;
static volatile char *fresh;
static void *volatile *lines, *resume;
char coins[{PERIODS[-1]}], text[64], word[] = "a word of a usual length";
void *held[64];
static FILE *sink;
static unsigned long saved_turn, linked;

static double now(void) {{
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}}
__attribute__((noinline)) long nothing(long x) {{ KEEP(x); return x; }}
static void *map(size_t bytes) {{
  void *at = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (at == MAP_FAILED) {{ perror("mmap"); exit(1); }}
  return at;
}}
static void renew(void) {{ fresh = map(256 * {PAGE}); saved_turn = 0; }}
// One cycle through all the lines, in an order that no prefetcher follows.
static void link_lines(unsigned long count) {{
  if (linked == count) return;
  if (linked) munmap((void *)lines, linked * {LINE});
  lines = map((linked = count) * {LINE});
  for (unsigned long i = 0; i < count; i++)
    lines[i * {LINE // 8}] = (void *)(lines + (i * 1664525 + 1013904223) % count * {LINE // 8});
  resume = (void *)lines;
  saved_turn = 0;
}}
"""


def program(probes: dict[str, Probe], passes: Sequence[Sequence[str]], trials: int) -> str:
    """It prints a probe's name and its least nanoseconds an event, for each name of each pass."""
    number = {name: index for index, name in enumerate(probes)}
    functions = [_function(f"probe{number[name]}", probe) for name, probe in probes.items()]
    calls = [f'  report("{name}", probe{number[name]});' for names in passes for name in names]
    return "\n".join(
        [
            _HEAD,
            *functions,
            "static void report(const char *name, double (*volatile probe)(void)) {",
            "  double least = INFINITY;",
            f"  for (int i = 0; i < {trials}; i++) least = fmin(least, probe());",
            '  printf("%s:%g\\n", name, least);',
            "}",
            "int main(int argc, char **argv) {",
            "  if (argc > 1) return 0;",
            '  sink = fopen("/dev/null", "w");',
            "  for (size_t i = 0; i < sizeof coins; i++) coins[i] = rand() >> 9 & 1;",
            *calls,
            "}\n",
        ]
    )


def _function(name: str, probe: Probe) -> str:
    return f"""static double {name}(void) {{
  {_each("unsigned long # = three;", "abcdefghk")} {_each("double x# = near_one;", "abcdefghijkl")}
  double y = near_one;
  void *cursor = resume;
  {probe.setup}
  unsigned long turn = saved_turn;
  double start = now();
#pragma nounroll
  for (long i = 0; i < {probe.iterations}; i++) {{ {" ".join([probe.body] * probe.copies)} }}
  HOLD(xa); KEEP(a); KEEP(cursor);
  double took = now() - start;
  resume = cursor;
  saved_turn = turn & ~7ul;
  return took / {probe.iterations * probe.copies * probe.events};
}}"""
