// Back substitution with an upper triangle.
#define SIZE 300
#include "../domain.h"

KERNEL void solve(int n, double u[n][n], double *x) {
    for (int i = n - 1; i >= 0; i--) {
        double rest = x[i];
        for (int j = i + 1; j < n; j++)
            rest -= u[i][j] * x[j];
        x[i] = rest / u[i][i];
    }
}

static void program(int n) {
    double (*u)[n] = matrix(n, n), *x = vector(n);
    for (int i = 0; i < n; i++)
        u[i][i] += n;
    solve(n, u, x);
    report(n, x);
}
