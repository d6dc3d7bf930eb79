// Knows which allocation an address belongs to: a heap block, a global, the stack or a mapping.
#define _GNU_SOURCE
#include "calls.h"
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Code that counts from 1 keeps a pointer a little before its block.
enum { REACH = 16, MAPS_BYTES = 32 << 20 };
// Our own memory is kept apart, so that it is never taken for the program's.
#define ZONE 0x4000000000

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_stack_end;
extern void *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t), __libc_free(void *);

static atomic_flag lock = ATOMIC_FLAG_INIT;
static Block *table; // open addressing; a start of 0 is a free slot
static uint64_t slots, used;
static Blocks known, mappings, files;
static Block heap;

void *atlaslab_reserve(uint64_t bytes) {
  static _Atomic uint64_t next = ZONE;
  void *place = (void *)atomic_fetch_add(&next, (bytes | 0xFFFF) + 1);
  void *memory = mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) _exit(ENOMEM);
  return memory;
}

void atlaslab_release(Blocks *blocks) {
  if (blocks->room) munmap(blocks->at, blocks->room * sizeof(Block));
  *blocks = (Blocks){0};
}

void atlaslab_append(Blocks *blocks, Block block) {
  if (blocks->count == blocks->room) {
    Blocks larger = {0, blocks->count, 2 * blocks->room + 256};
    larger.at = atlaslab_reserve(larger.room * sizeof(Block));
    if (blocks->count) memcpy(larger.at, blocks->at, blocks->count * sizeof(Block));
    atlaslab_release(blocks);
    *blocks = larger;
  }
  blocks->at[blocks->count++] = block;
}

static int by_start(const void *first, const void *second) {
  const Block *a = first, *b = second;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return (a->size > b->size) - (a->size < b->size);
}

void atlaslab_sort(Blocks *blocks) { qsort(blocks->at, blocks->count, sizeof(Block), by_start); }

static uint64_t home(uint64_t start) { return (start * 0x9E3779B97F4A7C15 >> 24) & (slots - 1); }

static Block *slot_of(uint64_t start) {
  uint64_t at = home(start);
  while (table[at].start && table[at].start != start) at = (at + 1) & (slots - 1);
  return &table[at];
}

static void *remember(void *memory, uint64_t size) {
  if (!memory) return 0;
  while (atomic_flag_test_and_set(&lock)) {}
  if (2 * used >= slots) {
    Blocks old = {table, slots, slots};
    slots = slots ? 4 * slots : 1024;
    table = atlaslab_reserve(slots * sizeof(Block));
    for (uint64_t at = 0; at < old.count; at++)
      if (old.at[at].start) *slot_of(old.at[at].start) = old.at[at];
    atlaslab_release(&old);
  }
  Block *slot = slot_of((uint64_t)memory);
  used += !slot->start;
  *slot = (Block){(uint64_t)memory, size ? size : 1};
  atomic_flag_clear(&lock);
  return memory;
}

static void forget(void *memory) {
  if (!memory || !slots) return;
  while (atomic_flag_test_and_set(&lock)) {}
  uint64_t hole = slot_of((uint64_t)memory) - table, mask = slots - 1;
  if (table[hole].start) {
    // Later entries move up, so that no search stops short at the hole.
    for (uint64_t at = (hole + 1) & mask; table[at].start; at = (at + 1) & mask)
      if (((at - home(table[at].start)) & mask) >= ((at - hole) & mask)) {
        table[hole] = table[at];
        hole = at;
      }
    table[hole].start = 0;
    used--;
  }
  atomic_flag_clear(&lock);
}

// A program with an allocator of its own keeps it, and its memory is found by mapping.
#define WEAK __attribute__((weak))
WEAK void *malloc(size_t size) { return remember(__libc_malloc(size), size); }
WEAK void *calloc(size_t n, size_t size) { return remember(__libc_calloc(n, size), n * size); }
WEAK void *memalign(size_t to, size_t size) { return remember(__libc_memalign(to, size), size); }
WEAK void *aligned_alloc(size_t to, size_t size) { return memalign(to, size); }

WEAK int posix_memalign(void **memory, size_t to, size_t size) {
  return (*memory = memalign(to, size)) ? 0 : ENOMEM;
}

WEAK void *realloc(void *memory, size_t size) {
  forget(memory);
  return remember(__libc_realloc(memory, size), size);
}

WEAK void free(void *memory) {
  forget(memory);
  __libc_free(memory);
}

static void read_mappings(void) {
  char *text = atlaslab_reserve(MAPS_BYTES), *end = text;
  int file = open("/proc/self/maps", O_RDONLY);
  for (ssize_t got; (got = read(file, end, text + MAPS_BYTES - 1 - end)) > 0;) end += got;
  close(file);
  for (char *line = text, *next; (next = strchr(line, '\n')); line = next + 1) {
    *next = 0;
    uint64_t start = strtoull(line, &line, 16), stop = strtoull(line + 1, &line, 16);
    bool is_data = line[1] == 'r' && line[3] != 'x' && !strstr(line, "[v");
    bool is_ours = start / ZONE == 1 || strstr(line, "memfd:atlaslab");
    Block block = {start, stop - start};
    if (strstr(line, "[heap]")) heap = block;
    else if (is_data && !is_ours && !strstr(line, "[stack]")) atlaslab_append(&mappings, block);
    if (strchr(line, '/')) atlaslab_append(&files, block);
  }
  munmap(text, MAPS_BYTES);
}

void atlaslab_survey(const Block *globals, uint64_t count, uint64_t stack) {
  known.count = mappings.count = files.count = 0;
  for (uint64_t at = 0; at < count; at++) atlaslab_append(&known, globals[at]);
  while (atomic_flag_test_and_set(&lock)) {}
  for (uint64_t at = 0; at < slots; at++)
    if (table[at].start) atlaslab_append(&known, table[at]);
  atomic_flag_clear(&lock);
  if (gettid() == getpid())
    atlaslab_append(&known, (Block){stack, (uint64_t)__libc_stack_end - stack});
  atlaslab_sort(&known);
  read_mappings();
}

// How many blocks start at or before the address.
static uint64_t rank(const Blocks *blocks, uint64_t address) {
  uint64_t low = 0, high = blocks->count;
  while (low < high) {
    uint64_t middle = (low + high) / 2;
    if (blocks->at[middle].start <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

static bool holds(Block block, uint64_t address) { return address - block.start < block.size; }

bool atlaslab_is_file(Block block) {
  uint64_t at = rank(&files, block.start);
  return at && !memcmp(&files.at[at - 1], &block, sizeof block);
}

Block atlaslab_block_at(uint64_t address, bool certain, Block *before) {
  *before = (Block){0};
  if (address < 4096 || address >> 48) return (Block){0};
  uint64_t at = rank(&known, address - 1);
  if (at && known.at[at - 1].start + known.at[at - 1].size == address) *before = known.at[at - 1];
  at = rank(&known, address);
  if (at && holds(known.at[at - 1], address)) return known.at[at - 1];
  if (at < known.count && known.at[at].start - address <= REACH) return known.at[at];
  if (before->size) return *before;
  if (certain && holds(heap, address)) return heap;
  at = rank(&mappings, address);
  return at && holds(mappings.at[at - 1], address) ? mappings.at[at - 1] : (Block){0};
}
