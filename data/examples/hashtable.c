// Counting keys in a growing hash table: short probe loops inside small, hot calls.
// Arguments: [size [seed]]. The size is how many keys are counted; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

typedef struct {
    uint32_t key, count; // A count of zero marks a free slot.
} Slot;

typedef struct {
    Slot *slots;
    uint32_t capacity, used;
} Table;

static uint32_t hash(uint32_t key) {
    key = (key ^ key >> 15) * 2654435761u;
    return key ^ key >> 13;
}

static Slot *find(const Table *table, uint32_t key) {
    uint32_t mask = table->capacity - 1, at = hash(key) & mask;
    while (table->slots[at].count && table->slots[at].key != key)
        at = (at + 1) & mask;
    return &table->slots[at];
}

static void grow(Table *table) {
    Table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 16;
    table->slots = calloc(table->capacity, sizeof(Slot));
    if (!table->slots)
        exit(1);
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].count)
            *find(table, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
}

static void count(Table *table, uint32_t key) {
    if (4 * table->used >= 3 * table->capacity)
        grow(table);
    Slot *slot = find(table, key);
    table->used += !slot->count;
    slot->key = key;
    slot->count++;
}

int main(int argc, char **argv) {
    int operations = argc > 1 ? atoi(argv[1]) : 800000;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (operations < 1 || operations > 500000000) {
        fputs("hashtable: the size must be from 1 to 500000000\n", stderr);
        return 2;
    }

    Table table = {0};
    uint32_t keys = (uint32_t)operations / 9 + 1, checksum = 0;
    for (int i = 0; i < operations; i++)
        count(&table, next_random() % keys);
    // Half of these keys are absent.
    for (int i = 0; i < operations / 2; i++)
        checksum = checksum * 31 + find(&table, next_random() % (2 * keys))->count;
    printf("%u keys, checksum %u\n", table.used, checksum);
    free(table.slots);
    return 0;
}
