// Counts the calls of an outlined function by their sizes, and copies the memory that some of them
// can reach. calls.py lays out the file, which is shared, so all of it survives a kill.
#define _GNU_SOURCE
#include "calls.h"
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum Role { PLAIN, SIZE, POINTER, POINTERS }; // what POINTERS points to may hold more of them
enum { TIMED = 16, SLOTS = 8192, MOST_WANTED = 64, FILLER = 0xA5 };

typedef struct {
  // Set by calls.py.
  uint64_t words, globals, anchor, most_copies, most_bytes, last_entry, wanted[MOST_WANTED];
  uint64_t stop_when_copied;
  // Set here.
  uint64_t calls, entries, sizes, copies, end, too_large, copying;
} Header;

typedef struct {
  uint64_t key, count, timed, nanoseconds, values[]; // then whether each value has varied
} Size;

typedef struct {
  uint64_t key, blocks, segments, has_pointers, data, next, values[]; // then each one's block
} Copy;

static int file = -1;
static pid_t process;
static uint64_t page;
static Header *header;
static uint64_t *sizes;
static Block *globals;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static _Thread_local uint64_t began;

// calls.py finds this among the symbols, which tells where the program was loaded.
char atlaslab_calls_anchor;

__attribute__((constructor(101))) static void configure(void) {
  const char *descriptor = getenv("ATLASLAB_CAPTURE_FILE");
  if (!descriptor) return;
  file = atoi(descriptor);
  unsetenv("ATLASLAB_CAPTURE_FILE");
  process = getpid();
  page = sysconf(_SC_PAGESIZE);
  header = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  globals = (Block *)(header + 1);
  sizes = (uint64_t *)(globals + header->globals);
  for (uint64_t at = 0; at < header->globals; at++)
    globals[at].start += (uint64_t)&atlaslab_calls_anchor - header->anchor;
}

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static uint64_t page_up(uint64_t address) { return (address + page - 1) & -page; }

static void put(const void *data, uint64_t size, uint64_t offset) {
  for (ssize_t done; size && (done = pwrite(file, data, size, offset)) > 0; size -= done)
    data = (const char *)data + done, offset += done;
}

// A set of blocks that keeps the order in which they came.
typedef struct {
  Blocks list, index;
} Found;

static void add(Found *found, Block block) {
  if (!block.size) return;
  Blocks *index = &found->index;
  if (2 * found->list.count >= index->room) {
    Blocks old = found->list;
    uint64_t room = index->room ? 4 * index->room : 1024;
    atlaslab_release(index);
    *found = (Found){{0}, {atlaslab_reserve(room * sizeof(Block)), 0, room}};
    for (uint64_t at = 0; at < old.count; at++) add(found, old.at[at]);
    atlaslab_release(&old);
  }
  for (uint64_t at = block.start * 0x9E3779B97F4A7C15 >> 24;; at++) {
    Block *slot = &index->at[at & (index->room - 1)];
    if (slot->start == block.start && slot->size == block.size) return;
    if (!slot->start) return atlaslab_append(&found->list, *slot = block);
  }
}

// Adds all that the blocks lead to, taking any word that points into an allocation for a pointer.
static bool follow(Found *found) {
  bool any = false;
  for (uint64_t at = 0; at < found->list.count; at++) {
    Block block = found->list.at[at], before;
    if (block.size > header->most_bytes || atlaslab_is_file(block)) continue;
    for (uint64_t word = (block.start + 7) & -8; word + 8 <= block.start + block.size; word += 8) {
      Block target = atlaslab_block_at(*(uint64_t *)word, false, &before);
      any |= target.size > 0;
      add(found, target);
      add(found, before);
    }
  }
  return any;
}

// Whole pages around the sorted blocks. Blocks that share a page or touch stay together.
static Blocks segments_of(const Blocks *blocks) {
  Blocks segments = {0};
  uint64_t reached = 0;
  for (const Block *block = blocks->at; block < blocks->at + blocks->count; block++) {
    if (block->start >= page_up(reached) && block->start != reached)
      atlaslab_append(&segments, (Block){block->start & -page, 0});
    if (block->start + block->size > reached) reached = block->start + block->size;
    Block *last = &segments.at[segments.count - 1];
    last->size = page_up(reached) - last->start;
  }
  return segments;
}

static void fill(uint64_t size, uint64_t offset) {
  static char filler[1 << 17]; // A gap is less than two pages.
  put(memset(filler, FILLER, size), size, offset);
}

// What lies between the blocks is filled with a pattern, in which a stray store shows.
static uint64_t write_segments(const Blocks *segments, const Blocks *blocks, uint64_t offset) {
  const Block *block = blocks->at, *last = block + blocks->count;
  for (const Block *each = segments->at; each < segments->at + segments->count; each++) {
    uint64_t done = each->start, stop = each->start + each->size, shift = offset - each->start;
    for (; block < last && block->start < stop; block++) {
      if (block->start > done) fill(block->start - done, done + shift), done = block->start;
      uint64_t end = block->start + block->size;
      if (end > done) put((void *)done, end - done, done + shift), done = end;
    }
    fill(stop - done, done + shift);
    offset += each->size;
  }
  return offset;
}

static void copy(uint64_t key, const uint64_t *values, const uint8_t *roles,
                 const uint64_t *known) {
  uint64_t words = header->words, bytes = 0;
  Block own[words + 1], before;
  memset(own, 0, sizeof own);
  atlaslab_survey(globals, header->globals, (uint64_t)values);
  Found found = {0};
  bool has_pointers = false;
  for (int role = POINTERS; role >= POINTER; role--) {
    for (uint64_t at = 0; at < words; at++) {
      if (roles[at] != role) continue;
      own[at] = atlaslab_block_at(values[at], true, &before);
      if (known[at]) own[at] = (Block){values[at], known[at]};
      else add(&found, before);
      add(&found, own[at]);
    }
    if (role == POINTERS) has_pointers = follow(&found);
  }
  atlaslab_sort(&found.list);
  Blocks blocks = found.list, segments = segments_of(&blocks);
  for (uint64_t at = 0; at < segments.count; at++) bytes += segments.at[at].size;
  if (bytes > header->most_bytes) {
    header->too_large = bytes;
  } else {
    uint64_t at = header->end + sizeof(Copy);
    put(values, 8 * words, at), at += 8 * words;
    put(own, sizeof(Block) * words, at), at += sizeof(Block) * words;
    put(blocks.at, sizeof(Block) * blocks.count, at), at += sizeof(Block) * blocks.count;
    put(segments.at, sizeof(Block) * segments.count, at), at += sizeof(Block) * segments.count;
    Copy head = {key, blocks.count, segments.count, has_pointers, page_up(at)};
    head.next = write_segments(&segments, &blocks, head.data);
    put(&head, sizeof head, header->end);
    header->end = head.next;
    header->most_bytes -= bytes;
    header->copies++;
  }
  atlaslab_release(&blocks), atlaslab_release(&found.index), atlaslab_release(&segments);
}

static bool is_wanted(uint64_t key) {
  for (int at = 0; at < MOST_WANTED; at++)
    if (header->wanted[at] == key) return true;
  return !header->wanted[0];
}

static Size *size_of(const uint64_t *values, const uint8_t *roles) {
  uint64_t key = 1;
  for (uint64_t at = 0; at < header->words; at++)
    if (roles[at] == SIZE) key = (key ^ values[at]) * 0x9E3779B97F4A7C15, key ^= key >> 29;
  key |= 1ull << 63;
  for (uint64_t at = key;; at++) {
    Size *size = (Size *)(sizes + at % SLOTS * (4 + 2 * header->words));
    if (size->key == key) return size;
    if (size->key) continue;
    if (header->sizes == SLOTS / 2) return 0;
    header->sizes++;
    memcpy(size->values, values, 8 * header->words);
    size->key = key;
    return size;
  }
}

// `known` gives the bytes behind each pointer, or 0. If this returns a ticket, the call is timed.
void *atlaslab_call_begins(const uint64_t *values, const uint8_t *roles, const uint64_t *known) {
  if (!header) return 0;
  while (atomic_flag_test_and_set(&lock)) {}
  header->calls++;
  Size *size = size_of(values, roles);
  if (size) {
    for (uint64_t at = 0; at < header->words; at++)
      size->values[header->words + at] |= size->values[at] != values[at];
    bool has_room = header->copies < header->most_copies;
    if (!size->count++ && has_room && is_wanted(size->key) && getpid() == process) {
      header->copying = true;
      copy(size->key, values, roles, known);
      header->copying = false;
      if (header->stop_when_copied && header->copies == header->most_copies) _exit(0);
    }
    if (size->count > TIMED) size = 0;
  }
  atomic_flag_clear(&lock);
  if (size) began = now();
  return size;
}

void atlaslab_call_ends(Size *size) {
  size->nanoseconds += now() - began;
  size->timed++;
}

// The trace says how often the loop is entered, so after the last time there is no more to learn.
void atlaslab_loop_entered(void) {
  if (!header) return;
  while (atomic_flag_test_and_set(&lock)) {}
  if (++header->entries == header->last_entry && getpid() == process) _exit(0);
  atomic_flag_clear(&lock);
}
