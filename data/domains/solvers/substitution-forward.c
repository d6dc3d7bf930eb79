// Forward substitution, by columns.
#define SIZE 300
#include "../domain.h"

KERNEL void solve(int n, const double *l, double *x) {
    for (int j = 0; j < n; j++) {
        x[j] /= l[j * n + j] + n;
        for (int i = j + 1; i < n; i++)
            x[i] -= l[j * n + i] * x[j];
    }
}

static void program(int n) {
    double *x = vector(n);
    solve(n, matrix(n, n), x);
    report(n, x);
}
