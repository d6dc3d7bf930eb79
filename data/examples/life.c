// Conway's Game of Life: five nested loops, the innermost two only three steps long.
// Arguments: [size [seed]]. The size is how many generations pass; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { SIDE = 128 };
static uint8_t worlds[2][SIDE][SIDE];

static int neighbours(uint8_t world[SIDE][SIDE], int row, int column) {
    int alive = -world[row][column];
    for (int down = -1; down <= 1; down++) {
        for (int across = -1; across <= 1; across++)
            alive += world[(row + down + SIDE) % SIDE][(column + across + SIDE) % SIDE];
    }
    return alive;
}

static void advance(uint8_t now[SIDE][SIDE], uint8_t next[SIDE][SIDE]) {
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            int alive = neighbours(now, row, column);
            next[row][column] = alive == 3 || (alive == 2 && now[row][column]);
        }
    }
}

int main(int argc, char **argv) {
    int generations = argc > 1 ? atoi(argv[1]) : 250;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (generations < 1 || generations > 100000000) {
        fputs("life: the size must be from 1 to 100000000\n", stderr);
        return 2;
    }

    for (int cell = 0; cell < SIDE * SIDE; cell++)
        worlds[0][cell / SIDE][cell % SIDE] = next_random() % 3 == 0;
    for (int generation = 0; generation < generations; generation++)
        advance(worlds[generation % 2], worlds[1 - generation % 2]);

    uint32_t checksum = 0;
    for (int cell = 0; cell < SIDE * SIDE; cell++)
        checksum = checksum * 31 + worlds[generations % 2][cell / SIDE][cell % SIDE];
    printf("checksum %u\n", checksum);
    return 0;
}
