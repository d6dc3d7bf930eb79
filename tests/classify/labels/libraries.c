// The habits of libraries: arrays in one struct, queues of samples, and solvers made of updates.
#include <atlaslab.h>
#include <stdlib.h>

#define MARKED(name, call) (KernelStart(name), call, KernelStop(name))
#define KERNEL __attribute__((noinline)) void
#define FOR(i, first, n) for (int i = first; i < (n); i++)
enum { N = 40 };
struct Job { double out[N][N], one[N][N], other[N][N]; } job;
double signal[N * N], state[2 * N * N], weights[N * N];
int starts[N * N], picks[N * N];
volatile int three = 3;

KERNEL members(struct Job *s) {
    FOR(k, 0, N) FOR(i, 0, N) FOR(j, 0, N) s->out[i][j] += s->one[i][k] * s->other[k][j];
}

KERNEL decimate(int n, int taps, int by, const double *in, double *out) {
    FOR(i, 0, n) {
        FOR(k, 0, by) state[taps + i * by + k] = in[i * by + k];
        double sum = 0;
        FOR(k, 0, taps) sum += weights[k] * state[i * by + k];
        out[i] = sum;
    }
}

KERNEL clip(int n, double most, const double *in, double *out) {
    FOR(i, 0, n) {
        if (in[i] > most) out[i] = most;
        else if (in[i] < most / 2) out[i] = most / 2;
        else out[i] = in[i];
    }
}

KERNEL substitute(int n, double *x) {
    FOR(i, 0, n) FOR(k, starts[i], starts[i + 1]) x[i] -= weights[k] * x[picks[k]];
}

KERNEL project(int n, double (*q)[N]) {
    FOR(k, 0, n) FOR(j, k + 1, n) {
        weights[j] = 0;
        FOR(i, 0, n) weights[j] += q[i][k] * q[i][j];
        FOR(i, 0, n) q[i][j] -= weights[j] * q[i][k];
    }
}

KERNEL attract(int n, int near, const double *at, double *force) {
    FOR(i, 0, n) FOR(k, 0, near) {
        double gap = at[i] - at[picks[i * near + k]];
        force[i] += gap / (gap * gap + 1);
    }
}

int main(void) {
    FOR(i, 0, N * N)
        signal[i] = rand() % 9, weights[i] = 0.01, starts[i] = 7 * i, picks[i] = rand() % 200;
    MARKED("MatrixMultiply/members", members(&job));
    MARKED("FIR/decimate", decimate(100 * three, 8 * three, three, signal, *job.out));
    MARKED("ZIP/clip", clip(500 * three, 2 * three, signal, *job.out));
    MARKED("Unknown/substitute", substitute(70 * three, signal));
    MARKED("Unknown/project", project(10 * three, job.one));
    MARKED("Unknown/attract", attract(60 * three, 2 * three + 1, signal, state));
}
