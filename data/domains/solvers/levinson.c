// Levinson's recursion for the coefficients of a linear predictor.
#define SIZE 300
#include "../domain.h"

KERNEL void predictor(int order, const double *r, double *a) {
    double error = r[0] + order;
    for (int m = 1; m < order; m++) {
        double reflection = r[m];
        for (int j = 1; j < m; j++)
            reflection -= a[j] * r[m - j];
        a[m] = reflection /= error;
        for (int low = 1, high = m - 1; low <= high; low++, high--) {
            double x = a[low], y = a[high];
            a[low] = x - reflection * y;
            a[high] = y - reflection * x;
        }
        error *= 1 - reflection * reflection;
    }
}

static void program(int n) {
    double *a = zeros(n);
    predictor(n, vector(n), a);
    report(n, a);
}
