// Logistic regression by stochastic gradient descent.
#define SIZE 300
#include "../domain.h"

KERNEL void fit(int n, int d, double x[n][d], const int *label, double *weight) {
    for (int epoch = 0; epoch < 12; epoch++)
        for (int s = 0; s < n; s++) {
            double z = 0;
            for (int f = 0; f < d; f++)
                z += weight[f] * x[s][f];
            double error = 1 / (1 + exp(-z)) - label[s];
            for (int f = 0; f < d; f++)
                weight[f] -= 0.05 * error * x[s][f];
        }
}

static void program(int n) {
    double *weight = zeros(n / 10);
    fit(n, n / 10, matrix(n, n / 10), integers(n, 2), weight);
    report(n / 10, weight);
}
