// What the files of the corpus share. Training builds each several times, with other settings.
// The corpus is model-labelled: a language model wrote it and chose every label.
#include <atlaslab.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef F
#define F double // a floating-point type
#define T double // an element type, which may be an integer
#define SCALE 1  // 0, 1 or 2: chooses the sizes
#define KNOWN 0  // whether the compiler knows the sizes and inlines the kernels
#define TIMES 1  // of a loop that repeats each kernel
#endif

#if KNOWN
#define KERNEL static inline
#define SIZE static const int
#else
#define KERNEL __attribute__((noinline)) static
#define SIZE static volatile int
#endif

SIZE LENGTH = 256 << SCALE;   // of a vector
SIZE SIDE = 16 + 8 * SCALE;   // of a matrix
SIZE WIDTH = 12 + 12 * SCALE; // of one that is not square
SIZE TAPS = 8 << SCALE;       // of a filter
SIZE STEP = 1;                // between a vector's elements
enum { ROOM = 1 << 15, FIXED = 32 };

typedef struct {
    F re, im;
} Pair;
typedef F Lanes __attribute__((vector_size(4 * sizeof(F)), aligned(4)));
typedef struct {
    size_t size, step;
    T *data;
} Vector;
typedef struct {
    size_t rows, columns, pitch;
    T *data;
} Matrix;

// Arrays of each type, which hold the same arbitrary numbers at the start of every case.
typedef struct {
    T a[ROOM], b[ROOM], c[ROOM], d[ROOM];
    F x[ROOM], y[ROOM], z[ROOM], w[ROOM];
    int p[ROOM], q[ROOM], r[ROOM];
    unsigned char text[ROOM], bytes[ROOM];
} Arrays;
static Arrays fresh, arrays;
static T *A, *B, *C, *D, *RA[64], *RB[64], *RC[64];
static F *X, *Y, *Z, *W;
static int *P, *Q, *R;
static unsigned char *TEXT, *BYTES;
static volatile double sink;

// The compiler is not to know that the arrays are parts of one.
__attribute__((noinline)) static void *hidden(void *pointer) {
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}
#define APART(name) ((__typeof__(arrays.name + 0))hidden(arrays.name))

static void prepare(void) {

    uint32_t seed = 7;
    for (int i = 0; i < ROOM; i++) {
        int v[4];
        for (int k = 0; k < 4; k++)
            v[k] = (seed = seed * 747796405u + 2891336453u) >> 22;
        fresh.a[i] = v[0] + 1, fresh.b[i] = v[1] % 9 + 1, fresh.c[i] = v[2], fresh.d[i] = v[3];
        fresh.x[i] = v[0] / 512. - 1, fresh.y[i] = v[1] / 8192. + .01;
        fresh.z[i] = v[2] / 1024. + .5, fresh.w[i] = v[3] / 1024.;
        fresh.p[i] = v[0] % 256, fresh.q[i] = v[1] % 256;
        fresh.text[i] = "etaoin shrdlu,Qx1 23\n(+)cmfwyp e"[v[2] % 32], fresh.bytes[i] = v[3];
    }
    A = APART(a), B = APART(b), C = APART(c), D = APART(d);
    X = APART(x), Y = APART(y), Z = APART(z), W = APART(w);
    P = APART(p), Q = APART(q), R = APART(r), TEXT = APART(text), BYTES = APART(bytes);
    for (int i = 0; i < 64; i++)
        RA[i] = A + 64 * i, RB[i] = B + 64 * i, RC[i] = C + 64 * i;
}

static inline Pair times(Pair a, Pair b) {
    Pair c = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return c;
}
static inline Pair plus(Pair a, Pair b) {
    Pair c = {a.re + b.re, a.im + b.im};
    return c;
}
static inline Pair minus(Pair a, Pair b) {
    Pair c = {a.re - b.re, a.im - b.im};
    return c;
}
static inline int least(int a, int b) { return a < b ? a : b; }
static inline T get(const Vector *v, size_t i) {
    if (i >= v->size)
        abort();
    return v->data[i * v->step];
}
static inline void put(Vector *v, size_t i, T value) {
    if (i >= v->size)
        abort();
    v->data[i * v->step] = value;
}
static inline T *cell(const Matrix *m, size_t i, size_t j) {
    if (i >= m->rows || j >= m->columns)
        abort();
    return m->data + i * m->pitch + j;
}

#define FOR(i, n) for (int i = 0; i < (n); i++)
#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) held = a;                                                                    \
        a = b;                                                                                     \
        b = held;                                                                                  \
    } while (0)
#define VECTOR(data) (&(Vector){LENGTH, STEP, data})
#define MATRIX(data) (&(Matrix){SIDE, SIDE, SIDE + STEP, data})
#define PAIRS(data) ((Pair *)(data))

// A mark's name is "Class/implementation". Near copies share the implementation's name and add a
// third part, so that no split of the corpus parts them.
#define CASE(name, ...)                                                                            \
    do {                                                                                           \
        arrays = fresh;                                                                            \
        KernelStart(CLASS "/" name);                                                               \
        for (int turn = 0; turn < TIMES; turn++) {                                                 \
            __VA_ARGS__;                                                                           \
            __asm__ volatile("" ::: "memory");                                                     \
        }                                                                                          \
        KernelStop(CLASS "/" name);                                                                \
    } while (0)
