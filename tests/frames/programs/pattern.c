// One branch in a loop. Arguments: how many turns, the period (0 for a fair coin), and a seed.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static volatile long heads, tails;

int main(int argc, char **argv) {
    int turns = atoi(argv[1]), period = atoi(argv[2]);
    uint64_t state = atoi(argv[3]);
    for (int turn = 0; turn < turns; turn++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        uint64_t mixed = (state ^ state >> 29) * 0xBF58476D1CE4E5B9u;
        if ((mixed >> 63) * !period + (period > 0) * (turn % (period + !period) == 0))
            heads += turn;
        else
            tails ^= turn;
    }
    for (int line = 0; line < 600; line++)
        printf("%ld\n", heads + line);
    if (turns == 12345)
        for (int extra = 0; extra < 2000; extra++)
            tails += extra;
    return 0;
}
