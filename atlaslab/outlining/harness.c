// Sets up the memory of one call, and runs and times the libraries that its arguments name.
// harness.py writes the job and reads the results.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum State { STARTING, RUNNING, DONE, ADDRESS_TAKEN };
enum {
  LINE = 64,
  BATCH_NS = 50 * 1000, // calls are timed together until they take this long
  LONG_NS = 5000 * 1000, // a first call that takes this long is as good a sample as any
};

typedef struct {
  uint64_t address, size, file, offset, changed;
} Segment;

typedef struct {
  uint64_t state, current, words, segments, budget, rounds, timeout, room, after;
} Job; // Then the words, the segments, and for each library a count and `room` samples.

typedef void Enter(const uint64_t *);

typedef struct {
  char *to, *from;
  uint64_t size;
} Span;

static Job *job;
static uint64_t *words;
static Span *whole, *dirty;
static uint64_t dirty_count;
static timer_t timers[2]; // this thread's processor time, and the wall clock

static uint64_t read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static uint64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

// On a busy machine the wall clock runs on while we wait our turn, so it gets more time.
static void set_alarm(uint64_t nanoseconds) {
  for (int is_wall = 0; is_wall < 2; is_wall++) {
    uint64_t limit = is_wall ? 4 * nanoseconds : nanoseconds;
    struct timespec time = {limit / 1000000000, limit % 1000000000};
    timer_settime(timers[is_wall], 0, &(struct itimerspec){.it_value = time}, 0);
  }
}

static long waits(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

typedef struct {
  uint64_t waits, used, wall;
} Watch;

static Watch start(void) {
  Watch watch = {waits(), read_clock(CLOCK_PROCESS_CPUTIME_ID)};
  watch.wall = now();
  return watch;
}

// Wall time, less any that went to other processes. Code that sleeps keeps it all, and
// threads that work together use more processor time than wall time.
static uint64_t stop(Watch watch) {
  uint64_t wall = now() - watch.wall, used = read_clock(CLOCK_PROCESS_CPUTIME_ID) - watch.used;
  return used && used < wall && waits() == watch.waits ? used : wall;
}

// Only the job can be written, so no stray store reaches the data that other calls will use.
static void *map_file(int file, int access) {
  static void *mapped[1 << 16];
  void **known = &mapped[file & 0xFFFF];
  if (!*known) *known = mmap(0, lseek(file, 0, SEEK_END), access, MAP_SHARED, file, 0);
  return *known;
}

// Pointers in the memory stay valid, because it is where it was.
static void set_up(const Segment *segments) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE;
  for (uint64_t at = 0; at < job->segments; at++) {
    void *address = (void *)segments[at].address;
    if (mmap(address, segments[at].size, PROT_READ | PROT_WRITE, flags, -1, 0) != address) {
      job->state = ADDRESS_TAKEN;
      _exit(1);
    }
  }
  whole = calloc(job->segments + 1, sizeof(Span));
  for (uint64_t at = 0; at < job->segments; at++) {
    char *from = (char *)map_file(segments[at].file, PROT_READ) + segments[at].offset;
    whole[at] = (Span){(char *)segments[at].address, from, segments[at].size};
    memcpy(whole[at].to, from, whole[at].size);
  }
}

static void find_dirty(void) {
  uint64_t room = 0;
  for (Span *span = whole; span->size; span++)
    for (uint64_t at = 0; at < span->size; at += LINE) {
      if (!memcmp(span->to + at, span->from + at, LINE)) continue;
      Span *last = dirty_count ? &dirty[dirty_count - 1] : 0;
      if (last && at && last->to + last->size == span->to + at) {
        last->size += LINE;
        continue;
      }
      if (dirty_count == room) dirty = realloc(dirty, (room = 2 * room + 64) * sizeof(Span));
      dirty[dirty_count++] = (Span){span->to + at, span->from + at, LINE};
    }
}

static void restore(void) {
  for (Span *span = dirty; span < dirty + dirty_count; span++)
    memcpy(span->to, span->from, span->size);
}

static void nothing(const uint64_t *unused) {}

__attribute__((noinline)) static double batch(Enter *volatile enter, uint64_t calls) {
  Watch watch = start();
  for (uint64_t at = 0; at < calls; at++) restore(), enter(words);
  return (double)stop(watch) / calls;
}

// Nanoseconds for one call. A batch has to restore as it goes, and that time is taken off.
static double sample(Enter *enter, uint64_t calls) {
  double taken;
  if (calls > 1) {
    double overhead = batch(nothing, calls);
    set_alarm(job->timeout);
    double total = batch(enter, calls);
    taken = total - overhead > total / 10 ? total - overhead : total / 10;
  } else {
    restore();
    set_alarm(job->timeout);
    Watch watch = start();
    enter(words);
    taken = stop(watch);
  }
  set_alarm(0);
  return taken;
}

static uint64_t batch_size(Enter *enter) {
  uint64_t calls = 1;
  set_alarm(job->timeout);
  batch(enter, 1);
  while (batch(enter, calls) * calls < BATCH_NS) calls *= 2;
  set_alarm(0);
  return calls;
}

static void save_changes(Segment *segments) {
  uint64_t offset = 0;
  for (uint64_t at = 0; at < job->segments; at++) {
    Span span = whole[at];
    if (!(segments[at].changed = !!memcmp(span.to, span.from, span.size))) continue;
    for (ssize_t done; span.size; span.size -= done, span.to += done, offset += done)
      if ((done = pwrite(job->after, span.to, span.size, offset)) <= 0) _exit(1);
  }
}

int main(int argc, char **argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  job = map_file(atoi(getenv("ATLASLAB_JOB")), PROT_READ | PROT_WRITE);
  words = (uint64_t *)(job + 1);
  Segment *segments = (Segment *)(words + job->words);
  double(*results)[1 + job->room] = (void *)(segments + job->segments);
  set_up(segments);
  timer_create(CLOCK_THREAD_CPUTIME_ID, 0, &timers[0]);
  timer_create(CLOCK_MONOTONIC, 0, &timers[1]);

  int count = argc - 1;
  Enter *enters[count];
  uint64_t calls[count];
  for (int at = 0; at < count; at++) {
    void *library = dlopen(argv[at + 1], RTLD_NOW);
    job->current = at;
    if (!library) return fputs(dlerror(), stderr), 1;
    enters[at] = (Enter *)dlsym(library, "atlaslab_enter");
  }
  job->state = RUNNING;
  int once = count == 1 && job->rounds == 1 && !job->budget;
  double spent = 0;
  for (int at = 0; at < count; at++) {
    job->current = at;
    double first = sample(enters[at], 1);
    if (first >= LONG_NS || once) results[at][(int)++results[at][0]] = first;
    spent += first;
    int is_last = count == 1 && results[0][0] >= job->rounds && 2 * first >= job->budget;
    if (at == 0 && !is_last) find_dirty();
    calls[at] = results[at][0] ? 1 : batch_size(enters[at]);
    if (is_last) spent = job->budget;
  }
  uint64_t deadline = now() + job->budget - spent;
  for (uint64_t round = 0; round < job->room; round++) {
    uint64_t expected = 0;
    for (int at = 0; at < count; at++) expected += results[at][1] * calls[at];
    if (round >= job->rounds && now() + expected >= deadline) break;
    // The order turns, so that none always runs after the same other.
    for (int turn = 0; turn < count; turn++) {
      int at = job->current = (turn + round) % count;
      if (results[at][0] > round) continue;
      double taken = sample(enters[at], calls[at]);
      results[at][(int)++results[at][0]] = taken;
    }
  }
  if (job->after) save_changes(segments);
  job->state = DONE;
  _exit(0);
}
