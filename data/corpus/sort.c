// Sorts, by comparison and by digits.
#define CLASS "Sort"
#include "corpus.h"

KERNEL void bubble(int n, T *a) {
    FOR(i, n)
        FOR(j, n - 1 - i)
            if (a[j] > a[j + 1])
                SWAP(a[j], a[j + 1]);
}

KERNEL void shaker(T *low, T *high) {
    for (int moved = 1; moved;) {
        moved = 0;
        for (T *p = low; p < high; p++)
            if (p[1] < p[0]) {
                SWAP(p[0], p[1]);
                moved = 1;
            }
        for (T *p = --high; p > low; p--)
            if (p[0] < p[-1]) {
                SWAP(p[0], p[-1]);
                moved = 1;
            }
    }
}

KERNEL void exchange(int n, T *a) {
    FOR(i, n)
        for (int j = i + 1; j < n; j++)
            if (a[j] < a[i])
                SWAP(a[i], a[j]);
}

KERNEL void insertion(int n, T *a) {
    for (int i = 1; i < n; i++) {
        T key = a[i];
        int j = i;
        for (; j && a[j - 1] > key; j--)
            a[j] = a[j - 1];
        a[j] = key;
    }
}

KERNEL void selection(int n, T *a) {
    FOR(i, n - 1) {
        int best = i;
        for (int j = i + 1; j < n; j++)
            if (a[j] < a[best])
                best = j;
        SWAP(a[i], a[best]);
    }
}

KERNEL void shell(int n, T *a) {
    for (int gap = n / 2; gap; gap /= 2)
        for (int i = gap; i < n; i++) {
            T key = a[i];
            int j = i;
            for (; j >= gap && a[j - gap] > key; j -= gap)
                a[j] = a[j - gap];
            a[j] = key;
        }
}

KERNEL void comb(int n, T *a) {
    for (int gap = n, moved = 1; gap > 1 || moved;) {
        gap = gap > 1 ? gap * 10 / 13 : 1, moved = 0;
        FOR(i, n - gap)
            if (a[i] > a[i + gap]) {
                SWAP(a[i], a[i + gap]);
                moved = 1;
            }
    }
}

KERNEL void gnome(int n, T *a) {
    for (int i = 1; i < n;)
        if (i && a[i] < a[i - 1]) {
            SWAP(a[i], a[i - 1]);
            i--;
        } else
            i++;
}

static void lomuto(T *a, int low, int high) {
    if (low >= high)
        return;
    int split = low;
    for (int j = low; j < high; j++)
        if (a[j] < a[high]) {
            SWAP(a[split], a[j]);
            split++;
        }
    SWAP(a[split], a[high]);
    lomuto(a, low, split - 1);
    lomuto(a, split + 1, high);
}

static void hoare(T *first, T *last) {
    if (first >= last)
        return;
    T pivot = first[(last - first) / 2], *p = first, *q = last;
    while (p <= q) {
        while (*p < pivot)
            p++;
        while (*q > pivot)
            q--;
        if (p <= q) {
            SWAP(*p, *q);
            p++, q--;
        }
    }
    hoare(first, q);
    hoare(p, last);
}

KERNEL void three_way(int n, T *a) {
    int stack[256] = {0, n - 1};
    for (int top = 2; top;) {
        int high = stack[--top], low = stack[--top], less = low, more = high;
        if (low >= high)
            continue;
        T pivot = a[low];
        for (int i = low; i <= more;)
            if (a[i] < pivot) {
                SWAP(a[i], a[less]);
                i++, less++;
            } else if (a[i] > pivot) {
                SWAP(a[i], a[more]);
                more--;
            } else
                i++;
        stack[top++] = low, stack[top++] = less - 1, stack[top++] = more + 1, stack[top++] = high;
    }
}

static void top_down(int n, T *a, T *spare) {
    if (n < 2)
        return;
    int half = n / 2, i = 0, j = half, k = 0;
    top_down(half, a, spare);
    top_down(n - half, a + half, spare);
    while (i < half && j < n)
        if (a[j] < a[i])
            spare[k++] = a[j++];
        else
            spare[k++] = a[i++];
    while (i < half)
        spare[k++] = a[i++];
    while (j < n)
        spare[k++] = a[j++];
    FOR(at, n)
        a[at] = spare[at];
}

static void two_copies(int n, T *a, T *left, T *right) {
    if (n < 2)
        return;
    int half = n / 2, i = 0, j = 0;
    two_copies(half, a, left, right);
    two_copies(n - half, a + half, left, right);
    FOR(at, half)
        left[at] = a[at];
    FOR(at, n - half)
        right[at] = a[half + at];
    left[half] = right[n - half] = 1e6;
    FOR(k, n)
        a[k] = left[i] <= right[j] ? left[i++] : right[j++];
}

KERNEL void bottom_up(int n, T *from, T *to) {
    for (int run = 1; run < n; run *= 2) {
        for (int at = 0; at < n; at += 2 * run) {
            int i = at, middle = least(at + run, n), j = middle, end = least(at + 2 * run, n);
            for (int k = at; k < end; k++)
                to[k] = i < middle && (j == end || from[i] <= from[j]) ? from[i++] : from[j++];
        }
        SWAP(from, to);
    }
}

static inline void sift(T *a, int step, int root, int n) {
    T value = a[root * step];
    for (int child; (child = 2 * root + 1) < n; root = child) {
        child += child + 1 < n && a[child * step] < a[(child + 1) * step];
        if (value >= a[child * step])
            break;
        a[root * step] = a[child * step];
    }
    a[root * step] = value;
}

KERNEL void heap(int n, T *a, int step) {
    for (int i = n / 2; i--;)
        sift(a, step, i, n);
    while (--n) {
        SWAP(a[0], a[n * step]);
        sift(a, step, 0, n);
    }
}

static void heapify(T *a, int n, int i) {
    int top = i, left = 2 * i + 1, right = left + 1;
    if (left < n && a[left] > a[top])
        top = left;
    if (right < n && a[right] > a[top])
        top = right;
    if (top != i) {
        SWAP(a[i], a[top]);
        heapify(a, n, top);
    }
}

KERNEL void recursive_heap(int n, T *a) {
    for (int i = n / 2; i--;)
        heapify(a, n, i);
    while (--n) {
        SWAP(a[0], a[n]);
        heapify(a, n, 0);
    }
}

KERNEL void bitonic(int n, T *a) {
    for (int size = 2; size <= n; size *= 2)
        for (int gap = size / 2; gap; gap /= 2)
            FOR(i, n) {
                int other = i ^ gap;
                if (other > i && (a[i] > a[other]) == !(i & size))
                    SWAP(a[i], a[other]);
            }
}

KERNEL void odd_even(int n, T *a) {
    FOR(round, n)
        for (int i = round & 1; i + 1 < n; i += 2) {
            T x = a[i], y = a[i + 1];
            a[i] = x < y ? x : y, a[i + 1] = x < y ? y : x;
        }
}

KERNEL void radix(int n, unsigned *from, unsigned *to) {
    for (int shift = 0; shift < 16; shift += 4) {
        int place[17] = {0};
        FOR(i, n)
            place[(from[i] >> shift & 15) + 1]++;
        FOR(d, 16)
            place[d + 1] += place[d];
        FOR(i, n)
            to[place[from[i] >> shift & 15]++] = from[i];
        SWAP(from, to);
    }
}

KERNEL void decimal(int n, int *a, int *out) {
    for (int unit = 1; unit < 1000; unit *= 10) {
        int ends[10] = {0};
        FOR(i, n)
            ends[a[i] / unit % 10]++;
        FOR(d, 9)
            ends[d + 1] += ends[d];
        for (int i = n; i--;)
            out[--ends[a[i] / unit % 10]] = a[i];
        FOR(i, n)
            a[i] = out[i];
    }
}

KERNEL void by_index(int n, const T *key, int *order) {
    for (int i = 1; i < n; i++)
        for (int j = i; j && key[order[j]] < key[order[j - 1]]; j--)
            SWAP(order[j], order[j - 1]);
}

KERNEL void records(int n, Pair *a) {
    for (int i = 1; i < n; i++) {
        Pair item = a[i], *p = a + i;
        for (; p > a && (p[-1].re > item.re || (p[-1].re == item.re && p[-1].im > item.im)); p--)
            *p = p[-1];
        *p = item;
    }
}

static int compare(const void *a, const void *b) {
    return (*(const T *)a > *(const T *)b) - (*(const T *)a < *(const T *)b);
}
static int subtract(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int (*volatile chosen)(const void *, const void *) = compare;

KERNEL void generic(char *a, size_t n, size_t size, int (*order)(const void *, const void *)) {
    char held[16];
    for (char *i = a + size; i < a + n * size; i += size)
        for (char *p = i; p > a && order(p - size, p) > 0; p -= size)
            memcpy(held, p, size), memcpy(p, p - size, size), memcpy(p - size, held, size);
}

KERNEL void strings(int n, const char **s) {
    FOR(i, n)
        FOR(j, n - 1 - i)
            if (strcmp(s[j], s[j + 1]) > 0)
                SWAP(s[j], s[j + 1]);
}

int main(void) {
    prepare();
    int n = LENGTH, few = n / 8;
    static const char *words[256];
    FOR(i, 256)
        words[i] = (char *)BYTES + i;
    CASE("bubble", bubble(few, A));
    CASE("shaker", shaker(A, A + few));
    CASE("exchange", exchange(few, A));
    CASE("insertion", insertion(few, A));
    CASE("selection", selection(few, A));
    CASE("Shell", shell(n, A));
    CASE("comb", comb(n, A));
    CASE("gnome", gnome(few, A));
    CASE("Lomuto", lomuto(A, 0, n / 4));
    CASE("Hoare", hoare(A, A + n));
    CASE("three way", three_way(n / 4, A));
    CASE("top down", top_down(n, A, B));
    CASE("two copies", two_copies(n, A, B, C));
    CASE("bottom up", bottom_up(n, A, B));
    CASE("heap", heap(n, A, STEP));
    CASE("recursive heap", recursive_heap(n, A));
    CASE("bitonic", bitonic(n, A));
    CASE("odd-even", odd_even(few, A));
    CASE("radix", radix(n, (unsigned *)P, (unsigned *)R));
    CASE("decimal", decimal(n, P, R));
    CASE("by index", by_index(few, A, P));
    CASE("insertion/records", records(few, PAIRS(X)));
    CASE("generic", generic((char *)A, few, sizeof(T), chosen));
    CASE("bubble/strings", strings(few, words));
    CASE("library", qsort(A, n, sizeof(T), compare));
    CASE("library by subtraction", qsort(P, n, sizeof(int), subtract));
}
