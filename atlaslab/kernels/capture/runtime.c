// Records entries of one loop or frame: the values that its probes note, the bytes that it reads
// before writing them, and the bytes that it writes. snapshot.py reads what this writes.
//
// It takes its memory straight from the system, since malloc may be the program's own.
#define _GNU_SOURCE
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum Ending { LEFT, CUT, COMPLETED, DIVERGED, DROPPED };
enum {
  LINE = 64,
  TAIL = 1000,                 // iterations in each window on the way to a long entry's end
  PATIENCE = 50 * 1000 * 1000, // iterations to wait for that end
  SEARCH = 100 * 1000,         // attempts at a frame to wait for a guard to fail
};

typedef struct {
  uint64_t address, read, written, private; // the masks have a bit for each byte
  uint8_t before[LINE], after[LINE];
} Line;

typedef struct {
  uint64_t ending, skipped, position, lines;
} Header;

// The probes define these.
extern uint8_t atlaslab_capture_values[];
extern const uint64_t atlaslab_capture_size, atlaslab_capture_length;
extern const uint32_t atlaslab_capture_trail[];

// One thread at a time is recorded, and it alone touches the state below.
static atomic_bool taken;
static _Thread_local bool recording, busy;
static _Thread_local uint64_t depth;

static int file = -1;
static pid_t process;
static uint64_t wanted, budget, multiple;
static uint64_t position, skipped, limit, saved[DROPPED], attempts;
static const void *activation;
static bool resting;
static Line *lines;
static uint32_t *table; // open addressing: an index into `lines` plus 1, or 0
static uint64_t used, room;

__attribute__((constructor(101))) static void configure(void) {
  const char *descriptor = getenv("ATLASLAB_CAPTURE_FILE"), *plan = getenv("ATLASLAB_CAPTURE_PLAN");
  if (descriptor && plan && sscanf(plan, "%lu %lu %lu", &wanted, &budget, &multiple) == 3)
    file = atoi(descriptor);
  unsetenv("ATLASLAB_CAPTURE_FILE");
  process = getpid();
}

static void *reserve(uint64_t bytes) {
  void *start = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    _exit(1);
  return start;
}

static uint32_t *cell_of(uint64_t address) {
  for (uint64_t at = address / LINE * 0x9E3779B97F4A7C15 >> 32;; at++) {
    uint32_t *cell = &table[at & (2 * room - 1)];
    if (!*cell || lines[*cell - 1].address == address)
      return cell;
  }
}

static void grow(void) {
  Line *old = lines;
  if (room)
    munmap(table, 2 * room * sizeof *table);
  room = room ? 2 * room : 1024;
  lines = reserve(room * sizeof *lines);
  table = reserve(2 * room * sizeof *table);
  for (uint64_t at = 0; at < used; at++) {
    lines[at] = old[at];
    *cell_of(old[at].address) = at + 1;
  }
  if (old)
    munmap(old, room / 2 * sizeof *lines);
}

static Line *line_of(uint64_t address) {
  if (used == room)
    grow();
  uint32_t *cell = cell_of(address);
  if (!*cell) {
    Line *line = &lines[used];
    line->address = address;
    line->read = line->written = line->private = 0;
    *cell = ++used;
  }
  return &lines[*cell - 1];
}

enum Use { READ, WROTE, PRIVATE, FRESH };

// A read is noted before it happens, and a write after. PRIVATE marks the stack slots of called
// functions, which are nobody's input or output. FRESH also clears them, padding and all.
void atlaslab_capture_memory(uint8_t *start, uint64_t size, enum Use use) {
  if (!recording || busy)
    return;
  busy = true; // in case the compiler makes a call of the program's memcpy here
  Line *line = 0;
  for (uint8_t *byte = start; byte != start + size; byte++) {
    uint64_t offset = (uint64_t)byte % LINE, bit = 1ull << offset;
    if (!line || !offset)
      line = line_of((uint64_t)byte - offset);
    if (use >= PRIVATE) {
      line->private |= bit;
      if (use == FRESH)
        *byte = 0;
    } else if (line->private & bit) {
      continue;
    } else if (use == WROTE) {
      line->written |= bit;
      line->after[offset] = *byte;
    } else if (!((line->read | line->written) & bit)) {
      line->read |= bit;
      line->before[offset] = *byte;
    }
  }
  busy = false;
}

// Where a stack slot is to be. The call may outlive the record, so the space is never taken back.
void *atlaslab_capture_stack(void *slot, uint64_t size) {
  static uint8_t *next, *stop;
  if (!recording)
    return slot;
  // Keeping the offset in the line keeps the alignment.
  uint64_t offset = (uint64_t)slot % LINE, taken = (offset + size + LINE) / LINE * LINE;
  if ((uint64_t)(stop - next) < taken) {
    next = reserve(taken + (1 << 20));
    stop = next + taken + (1 << 20);
  }
  next += taken;
  return next - taken + offset;
}

static void put(const void *data, uint64_t size) {
  for (const char *next = data; size;) {
    ssize_t done = write(file, next, size);
    if (done < 0 && errno != EINTR)
      _exit(1);
    if (done > 0)
      next += done, size -= done;
  }
}

static void save(enum Ending ending) {
  if (getpid() != process) // a forked copy has the file too
    return;
  Header header = {ending, skipped, position, used};
  put(&header, sizeof header);
  put(atlaslab_capture_values, atlaslab_capture_size);
  put(lines, used * sizeof *lines);
  saved[ending]++;
}

static void restart(void) {
  // Latest first, so that no search runs into a cell that has been emptied.
  for (; used; used--)
    *cell_of(lines[used - 1].address) = 0;
  for (volatile uint8_t *byte = atlaslab_capture_values;
       byte != atlaslab_capture_values + atlaslab_capture_size;)
    *byte++ = 0;
  position = 0;
}

static bool begin(void) {
  if (file < 0 || atomic_exchange(&taken, true))
    return false;
  restart();
  return recording = true;
}

static void end(bool enough) {
  if (enough && getpid() == process)
    _exit(0);
  recording = false;
  taken = false;
}

// How many of the calls that lead to the kernel are under way. The probes keep this up to date.
uint64_t atlaslab_capture_depth(void) { return depth; }
void atlaslab_capture_calling(uint64_t calls) { depth = calls; }

// Whether this thread is being recorded and, unless `visit` is negative, is at that block of a frame.
bool atlaslab_capture_at(int64_t visit) {
  return recording && (visit < 0 || (uint64_t)visit == position);
}

// At a loop's header. Returns whether a record starts here. `caller` tells apart the activations
// of a recursive function. A long entry is cut short, and then followed to its end in windows,
// of which only the last is kept.
bool atlaslab_capture_arrive(const void *caller, bool in_context) {
  if (!recording) {
    if (!in_context || !begin())
      return false;
    activation = caller, skipped = 0, limit = (budget + multiple - 1) / multiple * multiple;
    return true;
  }
  if (caller != activation || ++position < limit)
    return false;
  if (!skipped)
    save(CUT);
  skipped += position;
  if (skipped > PATIENCE)
    end(true);
  restart();
  limit = TAIL;
  return true;
}

// At each block that a loop's exit leads to.
void atlaslab_capture_leave(const void *caller) {
  if (!recording || caller != activation)
    return;
  position++;
  save(LEFT);
  budget -= position < budget ? position : budget;
  end(skipped || !budget || saved[LEFT] == wanted);
}

// Where a called function is bound to abort or throw, so that the entry has no results.
void atlaslab_capture_drop(void) {
  if (recording)
    end(false);
}

static void end_attempt(enum Ending ending) {
  if (saved[ending] < wanted)
    save(ending);
  attempts += saved[COMPLETED] == wanted;
  resting = ending == DIVERGED;
  end(saved[COMPLETED] == wanted && (saved[DIVERGED] == wanted || attempts > SEARCH));
}

// At the start of each block of the functions that a frame runs through.
void atlaslab_capture_visit(uint32_t block) {
  if (!recording)
    return;
  if (position + 1 < atlaslab_capture_length && atlaslab_capture_trail[position + 1] == block)
    position++;
  else
    end_attempt(DIVERGED);
}

void atlaslab_capture_complete(void) {
  if (recording && position + 1 == atlaslab_capture_length)
    end_attempt(COMPLETED);
}

// Where a frame starts. Attempts in step with a repeating pattern could all fail, so after one
// that does, a random number of starts are passed over.
void atlaslab_capture_attempt(void) {
  static uint64_t random = 1;
  if (recording || !begin() || !resting)
    return;
  random = random * 6364136223846793005 + 1442695040888963407;
  if ((resting = random >> 63))
    end(false);
}
