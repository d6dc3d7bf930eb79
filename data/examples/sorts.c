// Quicksort, merge sort and heapsort on the same numbers: three phases of hard branches.
// Arguments: [size [seed]]. The size is how many numbers there are; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

static void insertion_sort(int *a, int n) {
    for (int i = 1; i < n; i++) {
        int value = a[i], j = i;
        for (; j > 0 && a[j - 1] > value; j--)
            a[j] = a[j - 1];
        a[j] = value;
    }
}

static void quicksort(int *a, int n) {
    if (n < 16) {
        insertion_sort(a, n);
        return;
    }
    int pivot = a[(n - 1) / 2], i = -1, j = n;
    for (;;) {
        do
            i++;
        while (a[i] < pivot);
        do
            j--;
        while (a[j] > pivot);
        if (i >= j)
            break;
        int moved = a[i];
        a[i] = a[j];
        a[j] = moved;
    }
    quicksort(a, j + 1);
    quicksort(a + j + 1, n - j - 1);
}

static void merge_sort(int *a, int *spare, int n) {
    if (n < 2)
        return;
    int half = n / 2, i = 0, j = half;
    merge_sort(a, spare, half);
    merge_sort(a + half, spare, n - half);
    for (int k = 0; k < n; k++)
        spare[k] = j == n || (i < half && a[i] <= a[j]) ? a[i++] : a[j++];
    memcpy(a, spare, sizeof *a * n);
}

static void sift_down(int *heap, int n, int parent) {
    int value = heap[parent];
    for (int child; (child = 2 * parent + 1) < n; parent = child) {
        if (child + 1 < n && heap[child + 1] > heap[child])
            child++;
        if (heap[child] <= value)
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = value;
}

static void heap_sort(int *a, int n) {
    for (int i = n / 2 - 1; i >= 0; i--)
        sift_down(a, n, i);
    for (int last = n - 1; last > 0; last--) {
        int largest = a[0];
        a[0] = a[last];
        a[last] = largest;
        sift_down(a, last, 0);
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 80000;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (n < 1 || n > 500000000) {
        fputs("sorts: the size must be from 1 to 500000000\n", stderr);
        return 2;
    }

    size_t bytes = sizeof(int) * n;
    int *quick = malloc(bytes), *merged = malloc(bytes), *heap = malloc(bytes);
    int *spare = malloc(bytes);
    if (!quick || !merged || !heap || !spare)
        return 1;
    for (int i = 0; i < n; i++)
        quick[i] = merged[i] = heap[i] = (int)next_random();

    quicksort(quick, n);
    merge_sort(merged, spare, n);
    heap_sort(heap, n);

    uint32_t checksum = 0, faults = 0;
    for (int i = 0; i < n; i++) {
        faults += quick[i] != merged[i] || quick[i] != heap[i];
        checksum = checksum * 31 + (uint32_t)quick[i];
    }
    printf("%u disagreements, checksum %u\n", faults, checksum);
    free(quick);
    free(merged);
    free(heap);
    free(spare);
    return 0;
}
