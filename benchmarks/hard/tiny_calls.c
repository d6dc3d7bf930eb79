// A loop round a call of three instructions that cannot be inlined.
#include <stdio.h>

__attribute__((noinline)) unsigned mix(unsigned x) { return (x * 2654435761u >> 3) ^ x; }

int main(void) {
    unsigned sum = 1;
    for (int i = 0; i < 100000000; i++)
        sum += mix(i);
    printf("%u\n", sum);
}
