// Heat by alternating directions: explicit across a line, and a tridiagonal solve along it.
#define SIZE 45
#include "../domain.h"

KERNEL void half_step(int n, int along, int across, double r, const double *in, double *out,
                      double *upper) {
    for (int line = 1; line < n - 1; line++) {
        const double *u = in + line * across;
        double *v = out + line * across;
        for (int i = 1; i < n - 1; i++) {
            int at = i * along;
            double right = r * u[at - across] + (1 - 2 * r) * u[at] + r * u[at + across];
            double pivot = 1 + 2 * r + r * upper[i - 1];
            upper[i] = -r / pivot;
            v[at] = (right + r * v[at - along]) / pivot;
        }
        for (int i = n - 2; i > 0; i--)
            v[i * along] -= upper[i] * v[(i + 1) * along];
    }
}

static void program(int n) {
    double *u = matrix(n, n), *half = zeros(n * n), *upper = zeros(n);
    for (int t = 0; t < n / 3; t++) {
        half_step(n, 1, n, given_alpha, u, half, upper);
        half_step(n, n, 1, given_alpha, half, u, upper);
    }
    report(n * n, u);
}
