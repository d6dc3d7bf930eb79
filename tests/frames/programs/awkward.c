// What makes a frame hard to switch in. Arguments: a seed.
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
static _Thread_local uint32_t state;
static uint32_t draw(void) { return (state = state * 1664525u + 1013904223u) >> 16; }

// Loads that overlap buffered stores in part.
APART static uint32_t overlap(unsigned char *bytes) {
    uint32_t sum = 0;
    for (int i = 0; i < 900; i++) {
        uint16_t two = (uint16_t)draw();
        uint64_t eight;
        memcpy(bytes + draw() % 11, &two, 2);
        if (i % 7 == 0)
            memset(bytes + draw() % 9, i, 5);
        memmove(bytes + 1, bytes + draw() % 4, 12);
        memcpy(&eight, bytes + draw() % 8, 8);
        sum = sum * 31 + (uint32_t)(eight ^ eight >> 32);
        __asm__ volatile("" : "+r"(sum) : : "memory");
        __asm__ volatile("# a comment");
    }
    return sum;
}

// A guard that protects a load and a division.
APART static int guarded(int **cells) {
    int sum = 0;
    for (int i = 0; i < 900; i++) {
        int *cell = cells[draw() % 8];
        if (cell && *cell)
            sum += 1000 / *cell;
    }
    return sum;
}

struct big { long fields[6]; };
APART long by_value(struct big copy, long *local) {
    copy.fields[draw() % 6] += *local;
    for (int i = draw() % 3; i; i--)
        *local += copy.fields[i];
    return copy.fields[2];
}
APART static long with_locals(long n) {
    struct big original = {{n, 2, 3, 4, 5, 6}};
    long local = n, result = by_value(original, &local);
    return result + local + original.fields[2];
}

APART int odd(unsigned n);
APART int even(unsigned n) { return n ? odd(n - 1) : 1; }
APART int odd(unsigned n) { return n ? even(n - 1) : 0; }
APART static int twice(unsigned n) { return (int)sqrt(n) * 2; }
static int (*volatile choices[])(unsigned) = {even, odd, twice};
APART static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) - fibonacci(n - 2) * 2; }

APART static int threaded_code(int steps) {
    static void *const targets[] = {&&add, &&add, &&shift, &&flip};
    int value = 1;
add:
    value += steps;
    if (--steps < 0)
        return value;
    goto *targets[draw() % 4];
shift:
    value >>= 1;
    goto *targets[draw() % 4];
flip:
    switch (draw() % 6) {
    case 0: case 3: value ^= 5; break;
    case 1: value = -value; state++; break;
    default: state += 3;
    }
    goto *targets[draw() % 4];
}

static _Thread_local jmp_buf escape;
APART static void descend(int n) {
    if (n == 0)
        longjmp(escape, 1);
    descend(n - 1);
    state++;
}
static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

static void *work(void *seed) {
    state = (uint32_t)(uintptr_t)seed;
    unsigned char bytes[24] = {0};
    int zero = 0, seven = 7, *cells[8] = {&seven, &seven, 0, &seven, &zero, &seven, &seven, &seven};
    int numbers[200];
    uintptr_t sum = overlap(bytes) + guarded(cells) + fibonacci(13) + threaded_code(400);
    for (int i = 0; i < 200; i++) {
        sum = sum * 3 + with_locals(i) + choices[draw() % 3](draw() % 5);
        numbers[i] = draw();
    }
    for (int i = 0; i < 60; i++)
        if (!setjmp(escape))
            descend(4);
    qsort(numbers, 200, sizeof *numbers, compare);
    return (void *)(sum + numbers[77] + state);
}

int main(int argc, char **argv) {
    pthread_t thread;
    void *theirs;
    pthread_create(&thread, 0, work, (void *)(uintptr_t)atoi(argv[1]));
    void *ours = work(0);
    pthread_join(thread, &theirs);
    printf("%lu %lu\n", (unsigned long)ours, (unsigned long)theirs);
    return (uintptr_t)theirs % 100;
}
