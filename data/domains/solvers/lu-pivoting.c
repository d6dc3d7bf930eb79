// Gaussian elimination with partial pivoting, and back substitution.
#define SIZE 70
#include "../domain.h"

KERNEL void solve(int n, double **row, double *b) {
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(row[i][k]) > fabs(row[best][k]))
                best = i;
        double *pivot = row[best], right = b[best];
        row[best] = row[k], b[best] = b[k];
        row[k] = pivot, b[k] = right;
        for (int i = k + 1; i < n; i++) {
            double ratio = row[i][k] / pivot[k];
            for (int j = k; j < n; j++)
                row[i][j] -= ratio * pivot[j];
            b[i] -= ratio * right;
        }
    }
    for (int i = n; i--;) {
        for (int j = i + 1; j < n; j++)
            b[i] -= row[i][j] * b[j];
        b[i] /= row[i][i];
    }
}

static void program(int n) {
    double *a = definite(n), *b = vector(n), *row[n];
    for (int i = 0; i < n; i++)
        row[i] = a + i * n;
    solve(n, row, b);
    report(n, b);
}
