// Code of no class as language runtimes and services have it: tagged values, tables and parsers.
#define CLASS "Unknown"
#include "corpus.h"

typedef struct Object {
    int references, flags, hash, length;
    struct Object *next, *before;
    struct Value *items;
    const unsigned char *text;
} Object;
enum { NOTHING, NUMBER, WHOLE, OBJECT };
typedef struct Value {
    int tag;
    union {
        double number;
        long whole;
        Object *object;
    };
} Value;
typedef struct {
    Value *bottom, *top;
    Object *live, *spare;
    int freed;
} Machine;
typedef struct {
    Object **keys;
    Value *values;
    unsigned char *flags;
    int used, room;
} Table;
typedef struct {
    const unsigned char *at, *end;
    unsigned char *out;
    int line, depth, bits, held;
} Reader;
static Object objects[1100];
static Value values[4096];
static Object *keys[4096];

static inline void retain(Value *v) {
    if (v->tag == OBJECT)
        v->object->references++;
}

static inline void drop(Machine *m, Value *v) {
    if (v->tag == OBJECT && --v->object->references < 1)
        v->object->next = m->spare, m->spare = v->object, m->freed++;
    v->tag = NOTHING;
}

KERNEL void unwind(Machine *m, int n) {
    while (n--)
        drop(m, --m->top);
}

KERNEL void clear(Value *v, int n) {
    FOR(i, n)
        v[i].tag = NOTHING, v[i].whole = 0;
}

KERNEL void release_all(Value *v, int n) {
    for (Value *end = v + n; v != end; v++) {
        Object *o = v->object;
        v->tag = NOTHING;
        o->references--;
    }
}

KERNEL void push_all(Machine *m, const Value *from, int n) {
    FOR(i, n) {
        *m->top = from[i];
        retain(m->top++);
    }
}

KERNEL int used(const Table *t) {
    int n = 0;
    for (Object **key = t->keys; key < t->keys + t->used; key++)
        n += *key != 0;
    return n;
}

KERNEL void compact(const Table *old, Table *new) {
    new->used = 0;
    FOR(i, old->used)
        if (old->keys[i]) {
            new->keys[new->used] = old->keys[i], new->values[new->used] = old->values[i];
            new->flags[new->used++] = old->flags[i];
        }
}

KERNEL void rehash(const Table *t, int *slots, int mask) {
    FOR(i, mask + 1)
        slots[i] = -1;
    FOR(i, t->used)
        if (t->keys[i]) {
            int at = t->keys[i]->hash & mask;
            while (slots[at] >= 0)
                at = (at + 1) & mask;
            slots[at] = i;
        }
}

KERNEL Value *look_up(const Table *t, const Object *key) {
    FOR(i, t->used)
        if (t->keys[i] == key)
            return t->values + i;
    return 0;
}

KERNEL Object *intern(Object **buckets, Object *fresh_one) {
    unsigned hash = fresh_one->length;
    FOR(i, fresh_one->length)
        hash = hash * 33 + fresh_one->text[i];
    for (Object *o = buckets[hash % 64]; o; o = o->before)
        if (o->length == fresh_one->length && !memcmp(o->text, fresh_one->text, o->length))
            return o;
    fresh_one->before = buckets[hash % 64];
    return buckets[hash % 64] = fresh_one;
}

static void reach(Object *o) {
    if (o->flags & 1)
        return;
    o->flags |= 1;
    FOR(i, o->length)
        if (o->items[i].tag == OBJECT)
            reach(o->items[i].object);
}

KERNEL void collect(Machine *m) {
    for (Object **link = &m->live, *o; (o = *link);)
        if (o->flags & 1)
            o->flags &= ~1, link = &o->next;
        else {
            FOR(i, o->length)
                if (o->items[i].tag == OBJECT)
                    o->items[i].object->references--;
            *link = o->next, m->freed += o->length;
        }
}

KERNEL int equal(const Value *a, const Value *b) {
    if (a->tag != b->tag)
        return 0;
    switch (a->tag) {
    case NUMBER:
        return a->number == b->number;
    case WHOLE:
        return a->whole == b->whole;
    case OBJECT:
        return a->object == b->object;
    default:
        return 1;
    }
}

KERNEL void execute(Machine *m, const unsigned char *code, int n) {
    Value *r = m->bottom;
    for (int pc = 0; pc < n; pc += 3) {
        Value *a = r + code[pc + 1] % 16, *b = r + code[pc + 2] % 16;
        switch (code[pc] % 6) {
        case 0:
            retain(b), drop(m, a), *a = *b;
            break;
        case 1:
            if (a->tag == WHOLE && b->tag == WHOLE)
                a->whole += b->whole;
            else
                drop(m, a), *a = (Value){WHOLE, .whole = pc};
            break;
        case 2:
            if (a->tag == NUMBER && b->tag == NUMBER && a->number < b->number)
                pc += 3;
            break;
        case 3:
            if (b->tag == OBJECT)
                *a = b->object->items[0];
            break;
        case 4:
            *a = values[2048 + code[pc + 2]];
            break;
        default:
            if (equal(a, b))
                pc += 3;
        }
    }
}

static int nested(Reader *r) {
    int items = 0;
    while (r->at < r->end) {
        int c = *r->at++;
        if (c == '\n')
            r->line++;
        else if (c == '(' && r->depth < 9)
            r->depth++, items += nested(r), r->depth--;
        else if (c == ')' && r->depth)
            break;
        else if (c >= 'a') {
            for (*r->out++ = c; r->at < r->end && *r->at >= 'a';)
                *r->out++ = *r->at++;
            items++;
        } else
            while (*r->at == ' ')
                r->at++;
    }
    return items;
}

static int matches(const char *pattern, const unsigned char *text) {
    if (!*pattern)
        return 1;
    if (pattern[1] == '*') {
        do
            if (matches(pattern + 2, text))
                return 1;
        while (*text > ' ' && (*text++ == *pattern || *pattern == '.'));
        return 0;
    }
    return (*pattern == '.' || *pattern == *text) && matches(pattern + 1, text + 1);
}

static inline int next_bits(Reader *r, int n) {
    while (r->bits < n)
        r->held = (r->held & 0xffff) << 8 | *r->at++, r->bits += 8;
    return r->held >> (r->bits -= n) & ((1 << n) - 1);
}

KERNEL void inflate(Reader *r, int n) {
    FOR(i, n)
        if (next_bits(r, 1))
            *r->out++ = next_bits(r, 8);
        else {
            int back = 1 + next_bits(r, 5);
            for (int left = 2 + next_bits(r, 3); left; left--, r->out++)
                *r->out = r->out[-back];
        }
}

KERNEL void prefix_codes(Reader *r, int n, const int *count, const int *symbol) {
    FOR(i, n) {
        int code = 0, first = 0, index = 0;
        for (int length = 1; length < 12; length++) {
            code |= next_bits(r, 1);
            int here = count[length] % length;
            if (code - first < here)
                break;
            index += here, first = (first + here) << 1, code <<= 1;
        }
        *r->out++ = symbol[index];
    }
}

KERNEL int first_fit(int n, int *sizes, int wanted) {
    FOR(i, n)
        if (sizes[i] >= wanted) {
            sizes[i] -= wanted;
            return i;
        }
    return -1;
}

KERNEL void least_recent(int n, const int *page, int *held, int *stamp) {
    FOR(t, n) {
        int way = 0;
        FOR(k, 8) {
            if (held[k] == page[t] % 16) {
                way = k;
                break;
            }
            if (stamp[k] < stamp[way])
                way = k;
        }
        held[way] = page[t] % 16, stamp[way] = t;
    }
}

KERNEL void ring_queue(int n, const int *in, int *queue, int *out) {
    unsigned head = 0, tail = 0;
    FOR(i, n) {
        if (in[i] & 1 || head == tail)
            queue[tail++ & 63] = in[i];
        else
            *out++ = queue[head++ & 63];
    }
}

KERNEL void flood(int side, unsigned char *map, int *stack) {
    int top = 0;
    for (stack[top++] = side * side / 2 + 3; top;) {
        int at = stack[--top];
        if (at < 0 || at >= side * side || map[at] < 30)
            continue;
        map[at] = 0;
        stack[top++] = at - 1, stack[top++] = at + 1, stack[top++] = at - side,
        stack[top++] = at + side;
    }
}

KERNEL int penalties(int side, const unsigned char *map) {
    int penalty = 0;
    FOR(y, side - 1)
        FOR(x, side - 1) {
            const unsigned char *p = map + y * side + x;
            if ((p[0] & 1) == (p[1] & 1) && (p[side] & 1) == (p[0] & 1))
                penalty += 3;
        }
    return penalty;
}

KERNEL void decide(int n, const int *feature, const F *limit, const F *sample, int *out) {
    FOR(i, n) {
        int node = 1;
        while (node < 64)
            node = 2 * node + (sample[8 * i + feature[node] % 8] > limit[node]);
        out[i] = node;
    }
}

KERNEL void trie(int n, const unsigned char *text, short (*child)[32]) {
    int node = 0, made = 0;
    FOR(i, n)
        if (text[i] == ' ')
            node = 0;
        else {
            short *link = &child[node][text[i] & 31];
            node = *link ? *link : (*link = ++made % 1024);
        }
}

KERNEL void field_division(int n, const unsigned char *logs, const unsigned char *powers,
                           const unsigned char *data, unsigned char *rest) {
    FOR(i, n) {
        int lead = logs[data[i] ^ rest[0]];
        for (int j = 1; j < 16; j++)
            rest[j - 1] = rest[j] ^ powers[(lead + logs[j]) % 255];
    }
}

static void reset(Machine *m) {
    FOR(i, 1100)
        objects[i] = (Object){1 + fresh.p[i] % 3,
                              0,
                              fresh.p[i] * 131 + fresh.q[i],
                              2 + i % 5,
                              i < LENGTH ? objects + i + 1 : 0,
                              0,
                              values + i,
                              fresh.text + i};
    FOR(i, 4096) {
        values[i] =
            (Value){fresh.p[i] % 5 < 3 ? fresh.p[i] % 5 : OBJECT, .object = objects + fresh.q[i]};
        keys[i] = i < 1024 && i % 5 ? objects + i : 0;
    }
    *m = (Machine){values, values + 1024, objects, 0, 0};
}

#define MANAGED(name, ...)                                                                         \
    reset(&m);                                                                                     \
    CASE(name, m.top = values + 1024; __VA_ARGS__)
#define READING(name, from, ...)                                                                   \
    CASE(name, Reader r = {from, from + 2 * n, (unsigned char *)R + 64}; __VA_ARGS__)

int main(void) {
    prepare();
    int n = LENGTH;
    static Machine m;
    static Table t, u;
    t = (Table){keys, values, BYTES, n, n}, u = (Table){keys + 1024, values + 2048, TEXT, 0, n};
    MANAGED("unwind", unwind(&m, n));
    MANAGED("clear", clear(values, n));
    MANAGED("release all", release_all(values, n));
    MANAGED("push all", push_all(&m, values, n));
    MANAGED("used", sink = used(&t));
    MANAGED("compact", compact(&t, &u));
    MANAGED("rehash", rehash(&t, R, 2 * n - 1));
    MANAGED("look up", FOR(i, 9) sink = !look_up(&t, objects + P[i]));
    MANAGED("intern", memset(keys + 3000, 0, 512); FOR(i, n) intern(keys + 3000, objects + i));
    MANAGED("reach", FOR(i, n / 2) reach(objects + 2 * i));
    CASE("collect", collect(&m));
    MANAGED("equal", FOR(i, n) R[i] = equal(values + i, values + i + 7));
    MANAGED("execute", execute(&m, BYTES, 4 * n));
    MANAGED("to numbers", FOR(i, n) if (values[i].tag == WHOLE) values[i] =
                              (Value){NUMBER, .number = values[i].whole});
    MANAGED("mark bits", FOR(i, n) if (keys[i]) keys[i]->flags |= 4);
    MANAGED(
        "resize", FOR(round, 4) {
            sink = used(&t);
            compact(&t, &u);
            rehash(&u, R, 2 * n - 1);
            t.keys[P[round]] = 0;
        });
    READING("nested", TEXT, sink = nested(&r));
    READING("inflate", BYTES, inflate(&r, n));
    READING("prefix codes", BYTES, prefix_codes(&r, n, P, Q));
    CASE("pattern", FOR(i, n) R[i] = matches("e*.*t.o*n", TEXT + i));
    CASE("first fit", FOR(i, SIDE) R[i] = first_fit(n, P, Q[i] / 4 + 190));
    CASE("least recent", least_recent(n, P, Q, R));
    CASE("ring queue", ring_queue(n, P, Q, R));
    CASE("flood", flood(SIDE, BYTES, R));
    CASE("penalties", sink = penalties(SIDE, BYTES));
    CASE("decide", decide(n, P, W, X, R));
    CASE("trie", trie(n, TEXT, (void *)R));
    CASE("field division", field_division(SIDE, BYTES, BYTES + 256, TEXT, (unsigned char *)R));
}
