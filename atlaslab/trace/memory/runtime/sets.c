/* Numbers the sets of places, and the steps between them. Callers hold the lock. */
#include "memory.h"
#include <sys/mman.h>

struct set { uint64_t hash; uint32_t same_as, root, members; };
struct entry { uint64_t key; uint32_t step; };

static struct set *sets;
static uint32_t *first_step; /* by place */
static struct entry *entries;
static size_t capacity, filled;

/* Keys of four kinds share the table, so each is mixed with its kind. */
enum { STEP_KEY = 1, ROOT_KEY, MEMBER_KEY, ROW_KEY };
enum { ALREADY_IN = UINT32_MAX, TOO_MANY = ALREADY_IN - 1, MOST_ENTRIES = 4 * MOST_STEPS };

static uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 29) * 0xd1b54a32d192ed03;
    return x ^ x >> 32;
}

static uint64_t mix(int kind, uint32_t first, uint32_t second) {
    return scramble((uint64_t)kind << 60 | (uint64_t)first << 30 | second);
}

static struct entry *find(uint64_t key) {
    size_t at = key & (capacity - 1);
    while (entries[at].step && entries[at].key != key) at = (at + 1) & (capacity - 1);
    return &entries[at];
}

static void grow(void) {
    struct entry *old = entries;
    size_t had = capacity;
    capacity = had ? 4 * had : 1 << 10;
    entries = __atlas_reserve(NULL, capacity * sizeof *entries);
    madvise(entries, capacity * sizeof *entries, MADV_HUGEPAGE);
    for (size_t at = 0; at < had; at++)
        if (old[at].step) *find(old[at].key) = old[at];
    if (old) munmap(old, had * sizeof *entries);
}

static void remember(uint64_t key, uint32_t step) {
    if (2 * ++filled > capacity) grow();
    *find(key) = (struct entry){key, step};
}

/* 0 when the table is full. */
static uint32_t add_step(uint32_t source, uint32_t place, uint32_t copier, uint64_t hash) {
    if (SHARED->steps_used >= SHARED->most_steps) return SHARED->full = 1, 0;
    uint32_t step = SHARED->steps_used, known = find(hash)->step;
    SHARED->steps[step] = (struct step){source, place, copier};
    SHARED->steps_used++;
    sets[step] = (struct set){hash, known ? known : step, source ? sets[source].root : step, source ? sets[source].members + 1 : 0};
    if (!known) remember(hash, step);
    return step;
}

static uint32_t root_of(uint32_t writer, uint32_t copier) {
    uint64_t hash = mix(ROOT_KEY, writer, copier);
    uint32_t root = find(hash)->step;
    return root || (root = add_step(0, writer, copier, hash)) ? root : UNWRITTEN;
}

/* Walks back through the steps that built the set, as far as the first that added `place` to any. */
static int holds(uint32_t set, uint32_t place) {
    uint32_t earliest = first_step[place];
    for (int walked = 0; earliest && set >= earliest && SHARED->steps[set].source; walked++) {
        if (SHARED->steps[set].place == place) return 1;
        set = SHARED->steps[set].source;
        /* The same question has often been asked of a set that is a little smaller. */
        uint32_t known = walked < 4 ? find(mix(STEP_KEY, set, place))->step : 0;
        if (known) return known == ALREADY_IN;
    }
    return 0;
}

/* The step that adds `place` to a set, 0 if it is there already, or TOO_MANY. A set's hash is the sum
 * of its members', so the same members in any order make the same set. */
static uint32_t step_from(uint32_t set, uint32_t place) {
    uint64_t key = mix(STEP_KEY, set, place);
    uint32_t step = find(key)->step;
    if (step) return step == ALREADY_IN ? 0 : step;
    if (holds(set, place)) {
        if (filled < MOST_ENTRIES / 2) remember(key, ALREADY_IN);
        return 0;
    }
    if (sets[set].root == UNTOUCHED && crowds(sets[set].members)) return TOO_MANY;
    if ((step = add_step(set, place, 0, sets[set].hash + mix(MEMBER_KEY, 0, place)))) remember(key, step);
    if (!first_step[place]) first_step[place] = step;
    return step;
}

void __atlas_learn(struct memo *memo, uint64_t state, uint64_t access) {
    uint64_t bytes = memo->bytes;
    memo->access = memo->bytes = 0;
    SHARED->steps[memo->steps[0]].bytes += bytes;
    SHARED->steps[memo->steps[1]].bytes += bytes;

    uint32_t moved = state & MOVED, readers = (uint32_t)state - moved, touchers = state >> 32, place = access >> 2, kind = access & 3;
    uint32_t read = kind == READ ? step_from(readers, place) : 0;
    uint32_t touch = kind == COPY || touchers == CROWDED ? 0 : step_from(touchers, place);
    /* A place that has read a value has marked its address. */
    if (touch == TOO_MANY || (touchers == CROWDED && (kind == WRITE || read || moved))) {
        access |= MARKS;
        touchers = CROWDED;
        touch = 0;
    }
    if (kind == READ) readers = (read ? sets[read].same_as : readers) | moved;
    if (touch) touchers = sets[touch].same_as;
    if (kind == WRITE) readers = root_of(place, 0);
    if (kind == COPY) readers = root_of(SHARED->steps[sets[readers].root].place, place);
    *memo = (struct memo){state, state_of(readers, touchers), access, 0, {read, touch}};
}

/* 0 when the table is full. */
uint32_t __atlas_row(uint64_t key) {
    uint64_t hash = scramble(key ^ mix(ROW_KEY, 0, 0));
    uint32_t row = find(hash)->step;
    if (row) return row;
    if (SHARED->rows_used == MOST_ROWS) return SHARED->full = 1, 0;
    SHARED->rows[row = SHARED->rows_used].key = key;
    SHARED->rows_used++;
    remember(hash, row);
    return row;
}

void __atlas_start_sets(void) {
    sets = __atlas_reserve(NULL, MOST_STEPS * sizeof *sets);
    first_step = __atlas_reserve(NULL, MOST_PLACES * sizeof *first_step);
    grow();
    SHARED->steps_used = UNTOUCHED;
    add_step(0, 0, 0, mix(MEMBER_KEY, 1, 0));
    root_of(0, 0);
    add_step(0, 0, 0, mix(MEMBER_KEY, CROWDED, 0));
}
