// Imaginary arrays, for calling code whose array sizes nobody knows. Each element is a function of
// its index until it is written. probing.py links this with the code, and reads the summaries.
#include <setjmp.h>
#include <stdint.h>

double atlaslab_enter(const void *words);

enum { CELLS = 1 << 19 };
enum { DATA, INDEX, ASCENDING };

typedef struct {
  int64_t kind, size, stream, role; // kind is 'f', 'i' or 'u'; one stream gives one set of values
} Array;

typedef struct {
  int64_t seed, exponent, step, fuel, count;
  Array arrays[];
} Setting;

typedef struct {
  double cells, first, last, written, read_first, change, magnitude, before, after;
} Footprint;

typedef struct {
  double accesses, result;
  Footprint arrays[];
} Summary;

typedef struct {
  _Alignas(8) char value[8];
  char initial[8];
  int64_t index, call;
  int array, written, read_first;
} Cell;

static Cell cells[CELLS], *used[CELLS / 2];
static const Setting *setting;
static int64_t call, count, accesses;
static jmp_buf out;

static uint64_t hash(uint64_t a, uint64_t b) {
  uint64_t x = (a * 0xD6E8FEB86659FD93 + b + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 32) * 0xD6E8FEB86659FD93;
  return x ^ x >> 32;
}

// Short binary fractions, so that most sums are exact in any order.
static void fill(char *cell, const Array *array, int64_t index) {
  uint64_t random = hash(setting->seed * 64 + array->stream, index);
  int64_t whole = (int64_t)(random % (8 * setting->step + 1)) - 4 * setting->step;
  double real = __builtin_ldexp((double)whole / setting->step, setting->exponent);
  whole *= 1 << (setting->exponent < 0 ? 0 : setting->exponent > 20 ? 20 : setting->exponent);
  if (array->kind == 'u' && whole < 0) whole = -whole;
  if (array->role == INDEX) whole = random % 23;
  if (array->role == ASCENDING) whole = index > 0 ? 3 * index - random % 4 : 0;
  if (array->kind != 'f') __builtin_memcpy(cell, &whole, array->size);
  else if (array->size == 4) *(float *)cell = real;
  else *(double *)cell = real;
}

static double number(const char *cell, const Array *array) {
  if (array->kind == 'f') return array->size == 4 ? *(const float *)cell : *(const double *)cell;
  int64_t whole = *(const int64_t *)cell, unused = 64 - 8 * array->size;
  return array->kind == 'i' ? (int64_t)((uint64_t)whole << unused) >> unused : whole;
}

// Array k is taken to start at (k + 1) << 40, where a process has nothing of its own.
static const Array *array_at(const void *address) {
  uint64_t array = (((uint64_t)address + (1ul << 39)) >> 40) - 1;
  return array < setting->count ? &setting->arrays[array] : 0;
}

void *atlaslab_touch(int reads, int writes, const void *address) {
  const Array *array = array_at(address);
  if (!array) return (void *)address;
  int which = array - setting->arrays;
  int64_t index = ((int64_t)address - ((int64_t)(which + 1) << 40)) / array->size;
  if (++accesses > setting->fuel || count == CELLS / 2)
    longjmp(out, 1);
  for (uint64_t at = hash(which, index);; at++) {
    Cell *cell = &cells[at % CELLS];
    if (cell->call != call) {
      *cell = (Cell){{0}, {0}, index, call, which, 0, reads};
      fill(cell->value, array, index);
      __builtin_memcpy(cell->initial, cell->value, 8);
      used[count++] = cell;
    }
    if (cell->index != index || cell->array != which) continue;
    cell->written |= writes;
    return cell->value;
  }
}

void *atlaslab_memset(void *to, int byte, unsigned long bytes) {
  unsigned long step = array_at(to) ? array_at(to)->size : 1;
  for (unsigned long at = 0; at + step <= bytes; at += step)
    __builtin_memset(atlaslab_touch(0, 1, (char *)to + at), byte, step);
  return to;
}

void *atlaslab_memcpy(void *to, const void *from, unsigned long bytes) {
  const Array *array = array_at(array_at(to) ? to : from);
  unsigned long step = array ? array->size : 1;
  for (unsigned long at = 0; at + step <= bytes; at += step) {
    const void *value = atlaslab_touch(1, 0, (const char *)from + at);
    __builtin_memcpy(atlaslab_touch(0, 1, (char *)to + at), value, step);
  }
  return to;
}

// Leaves `accesses` at -1 if the code needs more than its fuel.
void atlaslab_probe(const void *words, const Setting *given, Summary *summary) {
  setting = given;
  call++, count = accesses = 0;
  summary->accesses = -1;
  if (setjmp(out)) return;
  summary->result = atlaslab_enter(words);
  summary->accesses = accesses;
  for (int64_t at = 0; at < count; at++) {
    const Cell *cell = used[at];
    const Array *array = &setting->arrays[cell->array];
    Footprint *all = &summary->arrays[cell->array];
    if (!all->cells++) all->first = all->last = cell->index;
    if (cell->index < all->first) all->first = cell->index;
    if (cell->index > all->last) all->last = cell->index;
    all->written += cell->written, all->read_first += cell->read_first;
    all->before = number(cell->initial, array);
    all->after = number(cell->value, array);
    if (!cell->written) continue;
    // A weight for each place makes one number of all the changes.
    double weight = 1 + hash(setting->seed, cell->index) % 4096 / 4096.0;
    all->change += weight * (all->after - all->before);
    double size = __builtin_fabs(all->after) + __builtin_fabs(all->before);
    if (size > all->magnitude) all->magnitude = size;
  }
}
