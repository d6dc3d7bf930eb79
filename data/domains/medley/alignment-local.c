// Smith-Waterman local alignment.
#define SIZE 300
#include "../domain.h"

KERNEL int align(int n, const int *a, const int *b, int score[n + 1][n + 1]) {
    int best = 0;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
            int here = score[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 2 : -1);
            if (score[i - 1][j] - 1 > here)
                here = score[i - 1][j] - 1;
            if (score[i][j - 1] - 1 > here)
                here = score[i][j - 1] - 1;
            score[i][j] = here > 0 ? here : 0;
            best = here > best ? here : best;
        }
    return best;
}

static void program(int n) {
    printf("%d\n", align(n, integers(n, 4), integers(n, 4), zeros((n + 1) * (n + 1))));
}
