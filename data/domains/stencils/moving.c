// A moving average of three, applied again and again.
#define SIZE 600
#include "../domain.h"

KERNEL void smooth(int n, int passes, double *signal, double *copy) {
    for (int pass = 0; pass < passes; pass++) {
        for (int i = 0; i < n; i++)
            copy[i] = signal[i];
        for (int i = 1; i + 1 < n; i++)
            signal[i] = (copy[i - 1] + copy[i] + copy[i + 1]) / 3;
    }
}

static void program(int n) {
    double *signal = vector(n);
    smooth(n, n / 6, signal, zeros(n));
    report(n, signal);
}
