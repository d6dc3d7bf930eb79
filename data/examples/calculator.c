// A recursive-descent calculator: mutual recursion and a great many small calls.
// Arguments: [size [seed]]. The size is how many formulas are read; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { DEEPEST = 8 };
static char formula[8 << DEEPEST];
static char *cursor;

static void write_formula(int depth) {
    uint32_t choice = next_random() >> 12;
    if (depth == 0 || choice % 8 == 0) {
        *cursor++ = (char)('1' + choice / 8 % 9);
        *cursor++ = (char)('0' + choice / 72 % 10);
        return;
    }
    int bracketed = choice % 3 == 0;
    if (bracketed)
        *cursor++ = '(';
    write_formula(depth - 1);
    *cursor++ = "+-**"[choice / 24 % 4];
    write_formula(depth - 1);
    if (bracketed)
        *cursor++ = ')';
}

static int accept(char symbol) {
    if (*cursor != symbol)
        return 0;
    cursor++;
    return 1;
}

static uint32_t sum(void);

static uint32_t factor(void) {
    uint32_t value = 0;
    if (accept('(')) {
        value = sum();
        accept(')');
        return value;
    }
    while (*cursor >= '0' && *cursor <= '9')
        value = 10 * value + (uint32_t)(*cursor++ - '0');
    return value;
}

static uint32_t product(void) {
    uint32_t value = factor();
    while (accept('*'))
        value *= factor();
    return value;
}

static uint32_t sum(void) {
    uint32_t value = product();
    for (;;) {
        if (accept('+'))
            value += product();
        else if (accept('-'))
            value -= product();
        else
            return value;
    }
}

int main(int argc, char **argv) {
    int formulas = argc > 1 ? atoi(argv[1]) : 8000;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (formulas < 1 || formulas > 100000000) {
        fputs("calculator: the size must be from 1 to 100000000\n", stderr);
        return 2;
    }

    uint32_t checksum = 0;
    for (int i = 0; i < formulas; i++) {
        cursor = formula;
        write_formula(DEEPEST);
        *cursor = '\0';
        cursor = formula;
        checksum = checksum * 31 + sum();
    }
    printf("checksum %u\n", checksum);
    return 0;
}
