// Code of no class that moves, searches and links data.
#define CLASS "Unknown"
#include "corpus.h"

typedef struct Node {
    int key, marks;
    struct Node *left, *right;
} Node;
static Node pool[4096];

KERNEL Node *chained(int n) {
    FOR(i, n)
        pool[i] = (Node){P[i], 0, 0, i + 1 < n ? pool + i + 1 : 0};
    return pool;
}

KERNEL Node *find(Node *list, int key) {
    while (list && list->key != key)
        list = list->right;
    return list;
}

KERNEL Node *reversed(Node *list) {
    Node *done = 0;
    while (list) {
        Node *next = list->right;
        list->right = done, done = list, list = next;
    }
    return done;
}

KERNEL int length(const Node *list) {
    int n = 0;
    for (; list; list = list->right)
        n++;
    return n;
}

KERNEL void sweep(Node **link) {
    while (*link)
        if ((*link)->key & 1)
            *link = (*link)->right;
        else
            (*link)->marks &= ~4, link = &(*link)->right;
}

KERNEL void insert(Node **link, Node *node) {
    while (*link)
        link = node->key < (*link)->key ? &(*link)->left : &(*link)->right;
    *link = node;
}

static int height(const Node *tree) {
    if (!tree)
        return 0;
    int left = height(tree->left), right = height(tree->right);
    return 1 + (left > right ? left : right);
}

static void mark(Node *tree) {
    if (!tree)
        return;
    tree->marks++;
    mark(tree->left);
    mark(tree->right);
}

KERNEL int bisect(int n, const int *a, int key) {
    int low = 0;
    while (low < n) {
        int middle = (low + n) / 2;
        if (a[middle] < key)
            low = middle + 1;
        else
            n = middle;
    }
    return low;
}

KERNEL int position(int n, const T *a, T wanted) {
    FOR(i, n)
        if (a[i] == wanted)
            return i;
    return -1;
}

KERNEL int ordered(int n, const int *a) {
    for (int i = 1; i < n; i++)
        if (a[i - 1] > a[i])
            return 0;
    return 1;
}

KERNEL int agree(int n, const F *a, const F *b) {
    FOR(i, n)
        if (fabs(a[i] - b[i]) > 9)
            return 0;
    return 1;
}

KERNEL void probe(int n, const int *keys, int *table) {
    FOR(i, n) {
        unsigned at = keys[i] * 2654435761u >> 23;
        while (table[at] && table[at] != keys[i])
            at = (at + 1) & 511;
        table[at] = keys[i];
    }
}

KERNEL void buckets(int n, Node **table) {
    FOR(i, n) {
        Node **slot = table + pool[i].key % 61;
        pool[i].left = *slot, *slot = pool + i;
    }
}

KERNEL int filter(int n, const T *a, T *out) {
    int kept = 0;
    FOR(i, n)
        if (a[i] > 500)
            out[kept++] = a[i];
    return kept;
}

KERNEL int unique(int n, int *a) {
    int kept = 1;
    for (int i = 1; i < n; i++)
        if (a[i] / 64 != a[kept - 1] / 64)
            a[kept++] = a[i];
    return kept;
}

KERNEL void breadth_first(int n, const int *edges, int *depth, int *queue) {
    memset(depth, 0, 256 * sizeof *depth);
    int tail = 1;
    queue[0] = 0;
    for (int head = 0; head < tail && head < n; head++)
        FOR(k, 6) {
            int to = edges[6 * queue[head] + k];
            if (!depth[to])
                depth[to] = depth[queue[head]] + 1, queue[tail++] = to;
        }
}

static void depth_first(const int *edges, int *seen, int node) {
    seen[node] = 1;
    FOR(k, 4)
        if (!seen[edges[4 * node + k]])
            depth_first(edges, seen, edges[4 * node + k]);
}

KERNEL void relax(int n, const int *from, const int *to, const T *cost, T *far) {
    FOR(round, 3)
        FOR(e, n)
            if (far[from[e]] + cost[e] < far[to[e]])
                far[to[e]] = far[from[e]] + cost[e];
}

KERNEL void dijkstra(int n, const int *cost, int *far, int *done) {
    memset(done, 0, n * sizeof *done);
    FOR(round, n) {
        int next = -1;
        FOR(v, n)
            if (!done[v] && (next < 0 || far[v] < far[next]))
                next = v;
        done[next] = 1;
        FOR(v, n)
            if (cost[next * n + v] && far[next] + cost[next * n + v] < far[v])
                far[v] = far[next] + cost[next * n + v];
    }
}

static inline int leader(int *parent, int v) {
    while (parent[v])
        v = parent[v];
    return v;
}

KERNEL void join(int n, const int *a, const int *b, int *parent) {
    FOR(i, n) {
        int x = leader(parent, a[i] + 1), y = leader(parent, b[i] + 1);
        if (x != y)
            parent[x] = y;
    }
}

static int queens(int n, int row, int *column) {
    if (row == n)
        return 1;
    int ways = 0;
    FOR(c, n) {
        int r = 0;
        while (r < row && column[r] != c && abs(column[r] - c) != row - r)
            r++;
        if (r == row)
            column[row] = c, ways += queens(n, row + 1, column);
    }
    return ways;
}

static void permute(int n, int *a) {
    if (n == 1)
        sink = a[0];
    else
        FOR(i, n) {
            SWAP(a[i], a[n - 1]);
            permute(n - 1, a);
            SWAP(a[i], a[n - 1]);
        }
}

static void hanoi(int n, int from, int to, int *moves) {
    if (!n)
        return;
    hanoi(n - 1, from, 3 - from - to, moves);
    moves[3 * from + to]++;
    hanoi(n - 1, 3 - from - to, to, moves);
}

KERNEL int interpret(int n, const unsigned char *code, int *stack) {
    int top = 4096;
    FOR(pc, n)
        switch (code[pc] % 7) {
        case 0:
            stack[++top] = code[pc + 1];
            break;
        case 1:
            top--, stack[top] += stack[top + 1];
            break;
        case 2:
            stack[top] ^= 5;
            break;
        case 3:
            stack[top + 1] = stack[top], top++;
            break;
        case 4:
            pc += stack[top--] & 1;
            break;
        case 5:
            SWAP(stack[top], stack[top - 1]);
            break;
        default:
            stack[code[pc]] = stack[top];
        }
    return stack[top];
}

KERNEL void line(int dx, int dy, unsigned char *pixel) {
    for (int x = 0, error = 0; x < dx; x++) {
        *pixel++ = 255;
        if ((error += 2 * dy) > dx)
            pixel += 64, error -= 2 * dx;
    }
}

KERNEL void release(int n, Node **nodes) {
    FOR(i, n)
        if (nodes[i] && --nodes[i]->marks == 0)
            nodes[i] = 0;
}

int main(void) {
    prepare();
    int n = LENGTH, side = SIDE;
    static Node *table[2048];
    static int sorted[1024];
    Node *list = 0, *tree = 0;
    FOR(i, 1024)
        sorted[i] = i / 4;
    CASE("chain", list = chained(n));
    CASE("find", FOR(i, 9) sink = !find(list, Q[i]));
    CASE("reverse list", list = reversed(list));
    CASE("length", sink = length(list));
    CASE("buckets", buckets(n, table));
    CASE("sweep", sweep(&list));
    CASE("insert", tree = 0; FOR(i, n) pool[i] = (Node){P[i]}, insert(&tree, pool + i));
    CASE("height", sink = height(tree));
    CASE("mark", mark(tree));
    CASE("pointers", FOR(i, n) table[i] = pool + P[i]);
    CASE("release", release(n, table));
    CASE("allocate", FOR(i, n) table[i] = malloc(P[i] + 8));
    CASE("free", FOR(i, n) free(table[i]), table[i] = 0);
    CASE("bisect", FOR(i, n) R[i] = bisect(1024, sorted, P[i]));
    CASE("position", sink = position(n, A, -D[0]));
    CASE("ordered", sink = ordered(n, sorted));
    CASE("agree", sink = agree(n, X, Y));
    CASE("probe", probe(n, P, R));
    CASE("filter", sink = filter(n, A, C));
    CASE("unique", sink = unique(n, P));
    CASE("breadth first", breadth_first(n, P, Q, R));
    CASE("depth first", depth_first(P, R, 0));
    CASE("relax", relax(n, P, Q, B, A));
    CASE("Dijkstra", dijkstra(side, P, Q, R));
    CASE("join", join(n, P, Q, R));
    CASE("queens", sink = queens(6 * STEP, 0, R));
    CASE("permute", permute(5 * STEP, P));
    CASE("Hanoi", hanoi(8 * STEP, 0, 2, R));
    CASE("interpret", sink = interpret(n, BYTES, R));
    CASE("line", line(n, n / 5, BYTES));
    CASE("copy", FOR(i, n) C[i] = A[i]);
    CASE("copy/strided", FOR(i, n) C[i * STEP] = A[2 * i * STEP]);
    CASE("copy/pairs", FOR(i, n) PAIRS(Z)[i] = PAIRS(X)[i]);
    CASE("copy matrix", FOR(i, side) FOR(j, side) RC[i][j] = RA[i][j]);
    CASE("copy matrix/by columns",
         FOR(j, side) FOR(i, side) C[i * side + j] = A[i * (side + 2) + j]);
    CASE("copy matrix/rows", FOR(i, side) memcpy(RC[i], RA[i], side * sizeof(T)));
    CASE("copy matrix/frames", FOR(f, side) FOR(i, WIDTH) C[i] = A[f * WIDTH + i]);
    CASE("fill", FOR(i, n) A[i] = 0);
    CASE("fill/value", FOR(i, n) PAIRS(X)[i] = *PAIRS(Y));
    CASE("fill/matrix", FOR(i, side) FOR(j, side) X[i * side + j] = 1);
    CASE("shift", for (int i = n; i > 0; i--) A[i] = A[i - 1]);
    CASE("remove each", FOR(k, TAPS) for (int i = P[k] / 2; i < n; i++) A[i] = A[i + 1]);
    CASE("reverse", FOR(i, n / 2) SWAP(A[i], A[n - 1 - i]));
    CASE("swap vectors", FOR(i, n) SWAP(A[i], C[i]));
    CASE("mirror", FOR(y, side) FOR(x, side) C[y * side + x] = A[y * side + side - 1 - x]);
    CASE(
        "shuffle", for (int i = n - 1; i > 0; i--) {
            int j = rand() % (i + 1);
            SWAP(A[i], A[j]);
        });
    CASE("gather", FOR(i, n) C[i] = A[P[i]]);
    CASE("scatter", FOR(i, n) C[P[i]] = A[i]);
    CASE("histogram", FOR(i, n) R[BYTES[i]]++);
    CASE("histogram/bins", FOR(i, n) R[(int)(W[i] * 20)]++);
    CASE("histogram/weighted", FOR(i, n) X[P[i]] += W[i]);
    CASE("interleave", FOR(i, n) Z[2 * i] = X[i], Z[2 * i + 1] = Y[i]);
    CASE("real to complex", FOR(i, n) PAIRS(Z)[i] = (Pair){X[i], 0});
    CASE("print", char text[32]; FOR(i, n) snprintf(text, sizeof text, "%g", (double)A[i]));
    CASE("print/matrix", FOR(i, side) FOR(j, side) printf("%d ", P[i * side + j]));
    CASE("count down", for (int left = n; left; left--) sink = left);
}
