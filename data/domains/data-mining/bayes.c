// Gaussian naive Bayes: fit each class's means and variances, then score the samples.
#define SIZE 600
#include "../domain.h"

KERNEL void classify(int n, int d, double x[n][d], const int *label, double mean[4][d],
                     double variance[4][d], double score[n][4]) {
    double members[4] = {0};
    for (int s = 0; s < n; s++)
        members[label[s]]++;
    for (int s = 0; s < n; s++)
        for (int f = 0; f < d; f++)
            mean[label[s]][f] += x[s][f] / members[label[s]];
    for (int s = 0; s < n; s++)
        for (int f = 0; f < d; f++)
            variance[label[s]][f] += pow(x[s][f] - mean[label[s]][f], 2) / members[label[s]];
    for (int s = 0; s < n; s++)
        for (int c = 0; c < 4; c++)
            for (int f = 0; f < d; f++)
                score[s][c] -= pow(x[s][f] - mean[c][f], 2) / (2 * variance[c][f] + 1e-9);
}

static void program(int n) {
    int d = n / 20;
    double *score = zeros(4 * n);
    classify(n, d, matrix(n, d), integers(n, 4), zeros(4 * d), zeros(4 * d), (void *)score);
    report(4 * n, score);
}
