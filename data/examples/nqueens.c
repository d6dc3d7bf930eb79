// N queens by backtracking: a recursion with a loop inside it.
// Arguments: [size [seed]]. The size is the board's side; the seed forbids some squares.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { MOST = 20 };
static char column_taken[MOST], rising_taken[2 * MOST], falling_taken[2 * MOST];
static int forbidden[MOST]; // One square of each row may not be used.

static uint32_t place(int n, int row) {
    if (row == n)
        return 1;
    uint32_t solutions = 0;
    for (int column = 0; column < n; column++) {
        int rising = row + column, falling = row - column + n;
        if (column_taken[column] || rising_taken[rising] || falling_taken[falling])
            continue;
        if (column == forbidden[row])
            continue;
        column_taken[column] = rising_taken[rising] = falling_taken[falling] = 1;
        solutions += place(n, row + 1);
        column_taken[column] = rising_taken[rising] = falling_taken[falling] = 0;
    }
    return solutions;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 12;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (n < 1 || n > 20) {
        fputs("nqueens: the size must be from 1 to 20\n", stderr);
        return 2;
    }

    // The first seed gives the classic puzzle, with every square allowed.
    int classic = state == 1;
    for (int row = 0; row < n; row++)
        forbidden[row] = classic ? -1 : (int)(next_random() % (uint32_t)n);
    printf("checksum %u (solutions)\n", place(n, 0));
    return 0;
}
