// A balanced search tree: recursion, pointers and heap memory, with hardly a loop.
// Arguments: [size [seed]]. The size is how many keys are inserted; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

typedef struct Node {
    struct Node *child[2];
    uint32_t key;
    int height;
} Node;

static int height(const Node *node) {
    return node ? node->height : 0;
}

static Node *measured(Node *node) {
    int left = height(node->child[0]), right = height(node->child[1]);
    node->height = 1 + (left > right ? left : right);
    return node;
}

// The child on this side becomes the root.
static Node *rotate(Node *node, int side) {
    Node *root = node->child[side];
    node->child[side] = root->child[!side];
    root->child[!side] = measured(node);
    return measured(root);
}

static Node *insert(Node *node, uint32_t key) {
    if (!node) {
        if (!(node = malloc(sizeof *node)))
            exit(1);
        *node = (Node){.key = key, .height = 1};
        return node;
    }
    if (key == node->key)
        return node;
    int side = key > node->key;
    Node *grown = node->child[side] = insert(node->child[side], key);
    if (height(grown) - height(node->child[!side]) < 2)
        return measured(node);
    if (height(grown->child[!side]) > height(grown->child[side]))
        node->child[side] = rotate(grown, !side);
    return rotate(node, side);
}

static uint32_t sum_and_free(Node *node, uint32_t checksum) {
    if (!node)
        return checksum;
    checksum = sum_and_free(node->child[0], checksum) * 31 + node->key;
    checksum = sum_and_free(node->child[1], checksum);
    free(node);
    return checksum;
}

int main(int argc, char **argv) {
    int keys = argc > 1 ? atoi(argv[1]) : 80000;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (keys < 1 || keys > 100000000) {
        fputs("tree: the size must be from 1 to 100000000\n", stderr);
        return 2;
    }

    Node *root = NULL;
    for (int i = 0; i < keys; i++)
        root = insert(root, next_random());
    int levels = height(root);
    printf("%d levels, checksum %u\n", levels, sum_and_free(root, 0));
    return 0;
}
