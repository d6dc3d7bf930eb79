// Cosine similarity of all pairs of users, after each one's mean rating is taken off.
#define SIZE 70
#include "../domain.h"

KERNEL void similarity(int users, int items, double *rating, double *alike) {
    for (double *row = rating; row < rating + users * items; row += items) {
        double mean = 0, length = 1e-9;
        for (int i = 0; i < items; i++)
            mean += row[i];
        mean /= items;
        for (int i = 0; i < items; i++) {
            row[i] -= mean;
            length += row[i] * row[i];
        }
        for (int i = 0; i < items; i++)
            row[i] /= sqrt(length);
    }
    for (int u = 0; u < users; u++)
        for (int v = 0; v < u; v++) {
            double dot = 0;
            for (int i = 0; i < items; i++)
                dot += rating[u * items + i] * rating[v * items + i];
            alike[u * users + v] = alike[v * users + u] = dot;
        }
}

static void program(int n) {
    double *alike = zeros(n * n);
    similarity(n, n + 30, matrix(n, n + 30), alike);
    report(n * n, alike);
}
