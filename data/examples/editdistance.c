// Edit distance by dynamic programming: each cell depends on its neighbours.
// Arguments: [size [seed]]. The size is the strings' length; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

static int least(int a, int b) {
    return a < b ? a : b;
}

// row[j] holds the distance from what has been read of a to the first j letters of b.
static int edit_distance(const char *a, const char *b, int length, int *row) {
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; i < length; i++) {
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 0; j < length; j++) {
            int replace = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = least(replace, 1 + least(row[j], row[j + 1]));
        }
    }
    return row[length];
}

int main(int argc, char **argv) {
    int length = argc > 1 ? atoi(argv[1]) : 3500;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (length < 1 || length > 10000000) {
        fputs("editdistance: the size must be from 1 to 10000000\n", stderr);
        return 2;
    }

    char *a = malloc(length), *b = malloc(length);
    int *row = malloc(sizeof(int) * (length + 1));
    if (!a || !b || !row)
        return 1;
    for (int i = 0; i < length; i++) {
        a[i] = "ACGT"[next_random() >> 22];
        b[i] = "ACGT"[next_random() >> 22];
    }
    printf("checksum %d (edits)\n", edit_distance(a, b, length, row));
    free(a);
    free(b);
    free(row);
    return 0;
}
