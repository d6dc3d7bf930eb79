// Lloyd's k-means.
#define SIZE 400
#include "../domain.h"

KERNEL void cluster(int n, int d, int k, double x[n][d], double centre[k][d], double sum[k][d],
                    double *members) {
    for (int round = 0; round < 6; round++) {
        for (int p = 0; p < n; p++) {
            int best = 0;
            double least = INFINITY;
            for (int c = 0; c < k; c++) {
                double distance = 0;
                for (int f = 0; f < d; f++)
                    distance += (x[p][f] - centre[c][f]) * (x[p][f] - centre[c][f]);
                if (distance < least)
                    least = distance, best = c;
            }
            members[best]++;
            for (int f = 0; f < d; f++)
                sum[best][f] += x[p][f];
        }
        for (int c = 0; c < k; members[c++] = 0)
            for (int f = 0; f < d; sum[c][f++] = 0)
                centre[c][f] = sum[c][f] / (members[c] + 1e-9);
    }
}

static void program(int n) {
    int d = n / 30, k = n / 50;
    double *centres = matrix(k, d);
    cluster(n, d, k, matrix(n, d), (void *)centres, zeros(k * d), zeros(k));
    report(k * d, centres);
}
