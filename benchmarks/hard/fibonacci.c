// A recursion that does nothing but call itself.
#include <stdio.h>

static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(int argc, char **argv) { printf("%ld\n", fibonacci(39 + argc)); }
