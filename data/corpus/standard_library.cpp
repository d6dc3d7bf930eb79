// The classes as C++ spells them: containers, iterators, algorithms and std::complex.
#include "corpus.h"
#include <algorithm>
#include <complex>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#define MARKED(name, ...)                                                                          \
    do {                                                                                           \
        auto a = first, b = second;                                                                \
        std::vector<T> c(a.size() * 2);                                                            \
        KernelStart(name);                                                                         \
        __VA_ARGS__;                                                                               \
        KernelStop(name);                                                                          \
        __asm__ volatile("" ::"r"(a.data()), "r"(b.data()), "r"(c.data()) : "memory");             \
    } while (0)
using Complex = std::complex<F>;
using Rows = std::vector<std::vector<T>>;

struct Grid {
    int side;
    std::vector<T> cells;
    T &operator()(int i, int j) { return cells[i * side + j]; }
};

KERNEL void transform(std::vector<Complex> &x) {
    for (size_t half = 1; half < x.size(); half *= 2)
        for (auto at = x.begin(); at != x.end(); at += 2 * half)
            for (size_t k = 0; k < half; k++) {
                Complex t = std::polar<F>(1, -3.1416 * k / half) * at[k + half];
                at[k + half] = at[k] - t;
                at[k] += t;
            }
}

KERNEL void multiply(const Rows &a, const Rows &b, Rows &c) {
    for (size_t i = 0; i < a.size(); i++)
        for (size_t j = 0; j < b[0].size(); j++)
            for (size_t k = 0; k < b.size(); k++)
                c[i][j] += a[i][k] * b[k][j];
}

class Resonator {
    F last = 0, before = 0, radius;

public:
    explicit Resonator(F r) : radius(r) {}
    F operator()(F in) {
        F out = in + radius * last - radius * radius * before;
        before = last, last = out;
        return out;
    }
};

int main() {
    prepare();
    arrays = fresh;
    int n = LENGTH, side = SIDE, taps = TAPS;
    const std::vector<T> first(A, A + n), second(B, B + n);
    std::vector<Complex> x(X, X + n), y(Y, Y + n);
    Rows p(side, std::vector<T>(A, A + side)), q = p, r = p;
    Grid g{side, {A, A + side * side}}, h = g;
    std::mt19937 twister(n);
    std::minstd_rand lehmer(n);
    std::uniform_real_distribution<F> uniform(0, 9);
    std::uniform_int_distribution<int> die(1, 6);
    std::map<int, int> counts;
    MARKED("FFT/in time/std::complex", transform(x));
    MARKED("MatrixMultiply/row pointers/std::vector", multiply(p, q, r));
    MARKED("Transpose/row pointers/std::vector", FOR(i, side) FOR(j, side) q[j][i] = p[i][j]);
    MARKED("Transpose/in place/std::swap", FOR(i, side) FOR(j, i) std::swap(g(i, j), g(j, i)));
    MARKED("Stencil/five points/accessor",
           for (int i = 1; i < side - 1; i++) for (int j = 1; j < side - 1; j++) h(i, j) =
               g(i - 1, j) + g(i + 1, j) + g(i, j - 1) + g(i, j + 1) - 4 * g(i, j));
    MARKED("FIR/forward/std::inner_product", FOR(i, n - taps) c[i] = std::inner_product(
                                                 b.begin(), b.begin() + taps, a.begin() + i, T()));
    MARKED("Correlator/shrinking/std::inner_product",
           FOR(lag, taps) c[lag] = std::inner_product(a.begin() + lag, a.end(), b.begin(), T()));
    MARKED(
        "Correlator/conjugate/std::complex", FOR(lag, taps) {
            Complex sum;
            FOR(i, n - lag)
                sum += y[i + lag] * std::conj(x[i]);
            c[lag] = std::abs(sum) > 1;
        });
    MARKED("IIR/functor", std::transform(X, X + n, Z, Resonator(W[0])));
    MARKED("ZIP/add/std::transform",
           std::transform(a.begin(), a.end(), b.begin(), c.begin(), std::plus<T>()));
    MARKED("ZIP/complex/std::complex", FOR(i, n) x[i] *= y[i]);
    MARKED("Reduction/sum/std::accumulate", sink = std::accumulate(a.begin(), a.end(), T()));
    MARKED("Reduction/where least/std::max_element", sink = *std::max_element(a.begin(), a.end()));
    MARKED("Sort/std::sort", std::sort(a.begin(), a.end()));
    MARKED("Sort/std::stable_sort",
           std::stable_sort(a.begin(), a.end(), [](T u, T v) { return u > v; }));
    MARKED("Sort/std::sort_heap", std::make_heap(a.begin(), a.end());
           std::sort_heap(a.begin(), a.end()));
    MARKED("RandInit/twister/std::mt19937", for (T &v : c) v = uniform(twister));
    MARKED("RandInit/std::minstd_rand",
           std::generate(c.begin(), c.end(), [&] { return die(lehmer); }));
    MARKED("Unknown/std::map", for (T v : a) counts[v]++);
    MARKED("Unknown/push_back", for (T v : a) if (v > 99) b.push_back(v));
    sink = r[1][1] + q[1][2] + h(1, 1) + g(1, 2) + x[1].real() + counts.size();
}
