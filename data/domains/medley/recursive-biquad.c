// Two biquad filters on a signal, mixed.
#define SIZE 12000
#include "../domain.h"

KERNEL void biquad(int n, const double *c, const double *in, double *out) {
    double x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    for (int i = 0; i < n; i++) {
        out[i] = c[0] * in[i] + c[1] * x1 + c[2] * x2 - c[3] * y1 - c[4] * y2;
        x2 = x1, x1 = in[i];
        y2 = y1, y1 = out[i];
    }
}

static void program(int n) {
    double *signal = vector(n), *low = zeros(n), *high = zeros(n), a = given_alpha;
    biquad(n, (double[]){0.1 * a, 0.2 * a, 0.1 * a, -0.9, 0.3}, signal, low);
    biquad(n, (double[]){0.6 * a, -1.2 * a, 0.6 * a, -0.9, 0.3}, signal, high);
    for (int i = 0; i < n; i++)
        signal[i] = a * (low[i] + high[i]);
    report(n, signal);
}
