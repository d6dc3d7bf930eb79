// Sieve of Eratosthenes: a tight inner loop that is entered only for primes.
// Arguments: [size [seed]]. The size is the last number tried; the seed starts the checksum.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void cross_out(char *composite, long limit) {
    for (long p = 2; p * p <= limit; p++) {
        if (composite[p])
            continue;
        for (long multiple = p * p; multiple <= limit; multiple += p)
            composite[multiple] = 1;
    }
}

int main(int argc, char **argv) {
    int limit = argc > 1 ? atoi(argv[1]) : 5000000;
    uint32_t seed = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (limit < 2 || limit > 2000000000) {
        fputs("sieve: the size must be from 2 to 2000000000\n", stderr);
        return 2;
    }

    char *composite = calloc((size_t)limit + 1, 1);
    if (!composite)
        return 1;
    cross_out(composite, limit);

    uint32_t primes = 0, checksum = seed;
    for (int i = 2; i <= limit; i++) {
        if (!composite[i]) {
            primes++;
            checksum = checksum * 31 + (uint32_t)i;
        }
    }
    printf("%u primes, checksum %u\n", primes, checksum);
    free(composite);
    return 0;
}
