// Keeps the range of each probed operation's values in a shared file, so that the figures outlive
// a crash. Each thread has a table of its own there. profile.py reads them.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TABLES = 32 };

// The ends of a range are kept so that they only grow, and start from zero.
typedef struct {
  uint64_t count, bits, below, above, under, largest, widest_signed, widest_unsigned;
} Row;

extern const uint64_t atlaslab_capture_rows; // The probes define it.

static uint64_t *taken; // A flag for each table starts the file, and the tables follow.
static pthread_key_t ending;
static _Thread_local Row *table;

static void hand_on(void *flag) { __atomic_store_n((uint64_t *)flag, 0, __ATOMIC_RELEASE); }
static void forked(void) { table = 0; }

__attribute__((constructor(101))) static void configure(void) {
  const char *descriptor = getenv("ATLASLAB_CAPTURE_FILE");
  if (!descriptor)
    return;
  int file = atoi(descriptor);
  unsetenv("ATLASLAB_CAPTURE_FILE");
  uint64_t bytes = TABLES * (sizeof *taken + atlaslab_capture_rows * sizeof(Row));
  void *memory = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED || ftruncate(file, bytes))
    _exit(1);
  pthread_key_create(&ending, hand_on);
  pthread_atfork(0, 0, forked);
  taken = memory;
}

__attribute__((noinline)) static Row *claim(void) {
  if (!taken)
    return 0;
  // Any more threads than tables share the last, and may lose some of each other's counts.
  int at = 0;
  while (__atomic_exchange_n(&taken[at], 1, __ATOMIC_ACQUIRE) && at < TABLES - 1)
    at++;
  table = (Row *)(taken + TABLES) + at * atlaslab_capture_rows;
  pthread_setspecific(ending, &taken[at]);
  return table;
}

// Rarely true, so the atomic costs nothing, and threads that share a table lose no extreme.
static inline void lift(uint64_t *most, uint64_t value) {
  uint64_t seen = __atomic_load_n(most, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(most, &seen, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

static inline uint64_t length(uint64_t bits) { return 64 - __builtin_clzll(bits | 1); }

// `value` is the result with its sign extended, and `plain` the same without. The other two are
// the OR of what else must fit: the operands' magnitudes, and their bits.
void atlaslab_capture_width(uint32_t at, int64_t value, uint64_t plain, uint64_t magnitudes,
                            uint64_t ones) {
  Row *rows = table ? table : claim();
  if (!rows)
    return;
  Row *row = rows + at;
  uint64_t with_sign = length((magnitudes | (value ^ value >> 63)) << 1);
  uint64_t without = length(ones | plain), ordered = value ^ 1ULL << 63;
  row->count++;
  row->bits += with_sign < without ? with_sign : without;
  lift(&row->below, ~ordered);
  lift(&row->above, ordered);
  lift(&row->under, ~plain);
  lift(&row->largest, plain);
  lift(&row->widest_signed, with_sign);
  lift(&row->widest_unsigned, without);
}
