// Shortest paths in a random graph: a search loop over a binary heap.
// Arguments: [size [seed]]. The size is how many vertices there are; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { DEGREE = 6 };

typedef struct {
    uint32_t vertex, distance;
} Hop;

static Hop *heap;
static int waiting;

static void push(Hop hop) {
    int at = waiting++;
    for (; at > 0 && heap[(at - 1) / 2].distance > hop.distance; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = hop;
}

static Hop pop(void) {
    Hop nearest = heap[0], last = heap[--waiting];
    int at = 0;
    for (int child; (child = 2 * at + 1) < waiting; at = child) {
        if (child + 1 < waiting && heap[child + 1].distance < heap[child].distance)
            child++;
        if (heap[child].distance >= last.distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return nearest;
}

static void search(const Hop *edges, uint32_t *best) {
    best[0] = 0;
    push((Hop){0, 0});
    while (waiting) {
        Hop here = pop();
        if (here.distance > best[here.vertex])
            continue; // A shorter way was found while this one waited.
        for (int i = 0; i < DEGREE; i++) {
            Hop edge = edges[here.vertex * DEGREE + i];
            uint32_t distance = here.distance + edge.distance;
            if (distance < best[edge.vertex]) {
                best[edge.vertex] = distance;
                push((Hop){edge.vertex, distance});
            }
        }
    }
}

int main(int argc, char **argv) {
    int vertices = argc > 1 ? atoi(argv[1]) : 70000;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (vertices < 1 || vertices > 16000000) {
        fputs("dijkstra: the size must be from 1 to 16000000\n", stderr);
        return 2;
    }

    Hop *edges = malloc(sizeof(Hop) * vertices * DEGREE);
    uint32_t *best = malloc(sizeof(uint32_t) * vertices);
    heap = malloc(sizeof(Hop) * vertices * DEGREE);
    if (!edges || !best || !heap)
        return 1;
    for (int i = 0; i < vertices * DEGREE; i++) {
        edges[i].vertex = next_random() % (uint32_t)vertices;
        edges[i].distance = 1 + next_random() % 100;
    }
    for (int i = 0; i < vertices; i++)
        best[i] = UINT32_MAX;
    search(edges, best);

    uint32_t checksum = 0;
    for (int i = 0; i < vertices; i++)
        checksum = checksum * 31 + best[i];
    printf("checksum %u\n", checksum);
    free(edges);
    free(best);
    free(heap);
    return 0;
}
