// Virtual calls and invokes, some of which throw. It includes no C++ header, to build quickly.
#include <stdio.h>

static unsigned state = 1, tidied;
static unsigned draw() { return (state = state * 1664525u + 1013904223u) >> 16; }

struct Tidy { ~Tidy() { tidied++; } };
struct Pair { long first; double second; };
struct Shape { virtual Pair measure(int n) = 0; };
struct Line : Shape {
    Pair measure(int n) override { return {n + 1, n * 0.5}; }
};
struct Broken : Shape {
    Pair measure(int n) override {
        if (draw() % 9 == 0)
            throw n;
        return {n, 2.0};
    }
};

__attribute__((noinline)) static long walk(Shape **shapes, int n) {
    Tidy tidy;
    long sum = 0;
    Pair pair = shapes[draw() % 2]->measure(n);
    do
        sum += pair.first + (long)pair.second;
    while (draw() % 3);
    return sum + shapes[1]->measure(n).first;
}

int main() {
    Line line;
    Broken broken;
    Shape *shapes[] = {&line, &broken};
    long sum = 0;
    for (int i = 0; i < 1500; i++) {
        try {
            sum += walk(shapes, i);
        } catch (int thrown) {
            sum -= thrown;
        }
    }
    printf("%ld %u\n", sum, tidied);
}
