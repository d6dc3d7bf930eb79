// Control flow and types that no kernel class has, in loops that must still be read.
#include <atomic>
#include <csetjmp>
#include <cstdarg>
#include <cstdlib>
#include <pthread.h>
#define KERNEL __attribute__((noinline))
static jmp_buf back;
static volatile int sink;
static std::atomic<long> shared;
int table[64];
struct Big {
    long double a;
    __int128 b;
    char c[200];
};
struct Empty {};
struct Shape {
    virtual int sides(int) = 0;
};
struct Square : Shape {
    int sides(int i) override { return i & 4; }
};
typedef short Wide __attribute__((vector_size(256)));

KERNEL void jump(int i) {
    if (i % 3 == 0)
        longjmp(back, 1);
}
KERNEL int thrower(int i) {
    if (i % 50 == 0)
        throw i;
    return i;
}
KERNEL int total(int n, ...) {
    va_list args;
    va_start(args, n);
    int sum = 0;
    while (n--)
        sum += va_arg(args, int);
    va_end(args);
    return sum;
}
KERNEL Big changed(Big big, Empty) {
    big.a *= 2, big.b *= 3;
    return big;
}
KERNEL int odd(int n);
KERNEL int even(int n) { return n ? odd(n - 1) + table[n % 64] : 1; }
KERNEL int odd(int n) {
    if (!n)
        return 0;
    [[clang::musttail]] return even(n - 1);
}
KERNEL void irreducible(int n) {
    if (n & 1)
        goto second;
first:
    sink = n--;
second:
    table[n & 63]++;
    if (n % 7 == 0) {
        n--;
        goto second;
    }
    if (n > 0)
        goto first;
}
KERNEL void threaded(int n) {
    static void *labels[] = {&&a, &&b, &&done};
a:
    sink = 1;
    goto *labels[n-- & 1];
b:
    sink = 2;
    goto *labels[n > 0 ? 0 : 2];
done:;
}
static void *work(void *) {
    for (int i = 0; i < 600; i++)
        shared += i;
    return nullptr;
}

int main(int argc, char **) {
    int n = 600 * argc;
    for (volatile int i = 0; i < n; i = i + 1)
        if (!setjmp(back))
            jump(i);
    for (int i = 0; i < n; i++)
        try {
            sink = thrower(i);
        } catch (int) {
            table[0]++;
        }
    for (int i = 0; i < n; i++)
        sink = total(3, i, i, i);
    Big big{1, 2, {}};
    for (int i = 0; i < n; i++)
        big = changed(big, {});
    Shape *volatile shape = new Square;
    for (int i = 0; i < n; i++)
        sink = shape->sides(i);
    Wide wide = {1};
    for (int i = 0; i < n; i++)
        wide[i % 128] += wide[sink & 127], wide = wide * wide;
    for (int i = 1; i < n; i++) {
        int room[i], product;
        room[sink % i] = i;
        sink = __builtin_mul_overflow(room[0], i, &product);
        asm volatile("" : "+r"(product) : "r"(room) : "memory");
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, work, nullptr);
    work(nullptr);
    pthread_join(thread, nullptr);
    sink = even(n) + wide[3] + big.b;
    irreducible(n + argc);
    irreducible(n);
    threaded(n);
    for (int i = 0;; i++)
        if (sink = i, i == n)
            abort();
}
