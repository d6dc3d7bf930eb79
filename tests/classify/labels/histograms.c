// Two marked examples of a new class, and a third that is not marked.
#include <atlaslab.h>
#include <stdlib.h>
#define KERNEL __attribute__((noinline)) void
unsigned char bytes[4000];
float reals[4000];
int counts[256], values[4000];
long bins[64];

KERNEL of_bytes(int n) {
    for (int i = 0; i < n; i++)
        counts[bytes[i]]++;
}
KERNEL of_reals(int n) {
    for (int i = 0; i < n; i++)
        bins[(int)(reals[i] * 63)] += 1;
}
KERNEL unmarked(const int *p, const int *end) {
    while (p < end)
        ++counts[*p++ / 8];
}

int main(int argc, char **argv) {
    for (int i = 0; i < 4000; i++)
        bytes[i] = rand(), reals[i] = drand48(), values[i] = rand() % 2000;
    KernelStart("Histogram/bytes");
    of_bytes(4000 * argc);
    KernelStop("Histogram/bytes");
    KernelStart("Histogram/reals");
    of_reals(4000 * argc);
    KernelStop("Histogram/reals");
    KernelStart("Straight");
    counts[0] = argc;
    KernelStop("Straight");
    unmarked(values, values + 4000 * argc);
}
