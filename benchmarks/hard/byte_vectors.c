// A loop that gcc runs sixteen trips at a time.
#include <stdio.h>

static unsigned char a[65536], b[65536];

int main(void) {
    for (int round = 0; round < 60000; round++) {
        for (int i = 0; i < 65536; i++)
            a[i] += b[i] + round;
        b[round] = a[7];
    }
    printf("%d\n", a[9]);
}
