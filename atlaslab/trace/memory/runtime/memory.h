/* The memory tracer's data, and the quick part of each probe.
 *
 * A place is a loop, or the code outside the loops of a function, in a calling context. Every
 * piece of memory has a shadow cell that names two sets of places: those that have read its value,
 * which starts from the place that wrote it, and those that have ever touched it. Sets are
 * numbered, so an access is one step of an automaton, and the bytes that take each step are
 * counted. Those counts give the flows and footprints of any grouping of places into kernels.
 *
 * Where memory is reused from many places in no fixed order, as an interpreter's heap is, nearly every
 * cell would have touchers of its own. Such a cell becomes crowded, and each place marks its address.
 *
 * The cell also has the time of the write. A read of what an earlier iteration of a running loop
 * wrote is a dependence that the loop carries. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define SPARES_REGISTERS __attribute__((preserve_most))

/* These, and the structures in `shared`, mirror tables.py. */
enum { MOST_STEPS = 1 << 23, MOST_PLACES = 1 << 24, MOST_CONTEXTS = 1 << 20, MOST_THREADS = 4096 };
enum { MEMO_BITS = 14, UNTOUCHED = 1, UNWRITTEN = 2, CROWDED = 3, NOWHERE = 1 };
enum { MOST_ROWS = 1 << 24, ROW_ADDRESSES = 448 };
enum { READ = 1, WRITE, COPY };
/* In a memo's access: it must mark the address, which keeps it from the quick way. */
enum { MARKS = 1 << 30 };
/* In a cell's readers: realloc brought the value, so they may not have touched this address. */
enum { MOVED = 1 << 30 };
enum { PAGE_BITS = 12, PAGE = 1 << PAGE_BITS, PLANES = 4, WORD = 8 };

/* The set `source` with `place` added. Without a source, the empty set of readers of what `place`
 * wrote and `copier` last copied. A set is known by the first step that led to it. */
struct step { uint32_t source, place, copier, unused; uint64_t bytes; };
/* What an access did to a cell's state before, and how many bytes have done the same since. */
struct memo { _Alignas(64) uint64_t from; uint64_t to, access, bytes; uint32_t steps[2]; };
struct context_row { uint32_t parent, call, function, place; };
/* The key has a place above the 40 bits of an address over ROW_ADDRESSES. */
struct row { uint64_t key; uint8_t bits[ROW_ADDRESSES / 8]; };
struct shared {
    uint64_t most_steps, crowding; /* from tables.py */
    uint64_t steps_used, contexts_used, places_used, threads_used, rows_used, full, started, unused[7];
    struct step steps[MOST_STEPS];
    struct context_row contexts[MOST_CONTEXTS];
    uint64_t distances[MOST_PLACES]; /* the shortest that each loop carries, or 0 */
    struct row rows[MOST_ROWS];
    struct memo memos[MOST_THREADS][1 << MEMO_BITS];
};

/* The state holds the readers in its low half and the touchers in its high half. Each 8-byte word
 * has cells in just one of four planes, of 1, 2, 4 or 8 bytes a cell; in the others its state is 0. */
struct cell { uint64_t state, written; };

struct period { uint64_t since, span; };
/* A running loop. Only a write in `watched` and outside `harmless` can show it, or a loop around it,
 * a shorter distance. `starts` to `end` lists when its iterations began, unless each is one tick. */
struct loop {
    struct period watched, harmless;
    uint64_t entered, iteration, *distance, *starts, *end, logged;
};

struct call { struct context *latest, *owner; struct callee *callees; };
struct context { uint32_t function, place, number; struct context *parent; struct call calls[]; };

struct thread {
    /* What a caller leaves for its callee. */
    struct call *call;
    struct loop *loop;
    uint64_t place;

    uint64_t clock; /* Each thread's has a range of its own. */
    struct memo *memos;
    struct loop *loops;
    uint64_t *log_limit;
    unsigned slot, busy, moves;
};

#ifdef __PIC__ /* in the library of a Python function */
#define NEAREST_TLS "initial-exec"
#define EARLIEST ".init_array.00000"
#else
#define NEAREST_TLS "local-exec"
#define EARLIEST ".preinit_array"
#endif
extern __thread struct thread __atlas_thread __attribute__((tls_model(NEAREST_TLS)));
extern int __atlas_threaded;
extern struct memo __atlas_no_memos[];

/* Fixed addresses, far from where Linux puts anything, save a load in each probe. For each plane
 * and page, the directory has 0, or what to add to an address's scaled value to get its cell. */
#define SHADOW ((char *)0x100000000000)
#define DIRECTORY(plane) ((uintptr_t *)SHADOW + ((size_t)(plane) << (48 - PAGE_BITS)))
#define SHARED ((struct shared *)0x0f0000000000)

SPARES_REGISTERS void __atlas_access(uintptr_t, size_t, uint64_t access, struct loop *);
SPARES_REGISTERS void __atlas_depend(uint64_t written, struct loop *);
SPARES_REGISTERS void __atlas_shorten_log(struct loop *);
SPARES_REGISTERS struct context *__atlas_call(uint32_t function, uint32_t places, uint32_t calls);

INLINE uint64_t access_of(uint64_t place, int kind) { return place << 2 | kind; }

INLINE uintptr_t scaled(uintptr_t address, int plane) { return address * (sizeof(struct cell) >> plane); }

/* Null if the page has no cells in this plane, or if the address is not aligned. */
INLINE struct cell *find_cell(uintptr_t address, int plane) {
    uintptr_t base = DIRECTORY(plane)[address >> PAGE_BITS];
    if (UNLIKELY(!base || address % (1 << plane))) return NULL;
    struct cell *cell = (struct cell *)(base + scaled(address, plane));
    __builtin_assume(cell != NULL);
    return cell;
}

INLINE struct memo *memo_of(uint64_t state, uint64_t access) {
    uint64_t mixed = (state + access * 0xd1b54a32d192ed03) * 0x9e3779b97f4a7c15;
    return &__atlas_thread.memos[mixed >> (64 - MEMO_BITS)];
}

/* False if another thread got there first. */
INLINE int take_step(struct cell *cell, uint64_t state, struct memo *memo, int plane) {
    if (LIKELY(!__atlas_threaded))
        cell->state = memo->to;
    else if (memo->to != state && !__sync_bool_compare_and_swap(&cell->state, state, memo->to))
        return 0;
    memo->bytes += 1 << plane;
    return 1;
}

INLINE int during(uint64_t time, struct period period) { return time - period.since < period.span; }

INLINE void check_dependence(const struct cell *cell, struct loop *loop) {
    uint64_t written = cell->written;
    if (UNLIKELY(during(written, loop->watched)) && UNLIKELY(!during(written, loop->harmless))) __atlas_depend(written, loop);
}

/* What an access in a loop saw last time: a state that it leaves as it is, and its memo. Trying that
 * memo first lets the processor go on without waiting for the hash. */
struct habit { uint64_t settled; struct memo *memo; };

INLINE int fits(const struct memo *memo, uint64_t state, uint64_t access) {
    return LIKELY(memo->from == state) && LIKELY(memo->access == access);
}

/* False if this takes the slow way. */
INLINE int change(struct cell *cell, uint64_t state, int plane, uint64_t access, struct habit *habit) {
    struct memo *memo = habit ? habit->memo : NULL;
    if (!habit || !fits(memo, state, access)) {
        if (!fits(memo = memo_of(state, access), state, access)) return 0;
        if (habit) *habit = (struct habit){memo->to, memo};
    }
    return take_step(cell, state, memo, plane);
}

INLINE void read_cell(uintptr_t address, int plane, uint64_t place, struct loop *loop, struct habit *habit) {
    struct cell *cell = find_cell(address, plane);
    uint64_t access = access_of(place, READ), state = cell ? cell->state : 0;
    if (cell && ((habit && __builtin_expect_with_probability(state == habit->settled, 1, 0.7)) ||
                 LIKELY(change(cell, state, plane, access, habit))))
        check_dependence(cell, loop);
    else
        __atlas_access(address, 1 << plane, access, loop);
}

INLINE void write_cell(uintptr_t address, int plane, uint64_t place, struct loop *loop, struct habit *habit) {
    struct cell *cell = find_cell(address, plane);
    uint64_t access = access_of(place, WRITE);
    if (cell && LIKELY(change(cell, cell->state, plane, access, habit)))
        cell->written = __atlas_thread.clock;
    else
        __atlas_access(address, 1 << plane, access, loop);
}

enum { MOST_LOGGED = 1 << 20 };

/* At each way into a loop, and at its header. A loop that has shown distance 1 has no more to tell. */
INLINE void iterate(struct loop *loop, uint64_t place, int entering, int header, int logged) {
    uint64_t *distance = &SHARED->distances[place];
    struct loop *outer = loop - 1;
    if (entering) {
        loop->entered = __atlas_thread.clock + (*distance != 1);
        loop->watched = outer->watched.span ? outer->watched : (struct period){loop->entered};
        loop->harmless = outer->harmless;
        loop->distance = distance;
        loop->starts = loop->end = outer->end;
        loop->logged = logged;
    }
    if (*distance == 1 || !(entering || header)) return;
    uint64_t now = loop->iteration = ++__atlas_thread.clock;
    if (!entering) loop->watched.span = now - loop->watched.since;
    if (logged) {
        if (UNLIKELY(loop->end - loop->starts >= MOST_LOGGED || loop->end >= __atlas_thread.log_limit))
            __atlas_shorten_log(loop);
        *loop->end++ = now;
    }
}

INLINE struct context *enter(uint32_t function, uint32_t places, uint32_t calls) {
    struct context *latest = __atlas_thread.call->latest;
    return LIKELY(latest && latest->function == function) ? latest : __atlas_call(function, places, calls);
}

/* Whether a cell with so many touchers becomes crowded in place of making yet another set. */
INLINE int crowds(uint32_t members) { return SHARED->steps_used * members > SHARED->crowding; }

INLINE uint64_t state_of(uint32_t readers, uint32_t touchers) { return (uint64_t)touchers << 32 | readers; }

/* Between the files of the runtime. */
void *__atlas_reserve(void *address, size_t size);
void __atlas_join(void);
int __atlas_lock(void);
void __atlas_unlock(void);
void __atlas_learn(struct memo *, uint64_t state, uint64_t access);
uint32_t __atlas_row(uint64_t key);
void __atlas_mark(uint32_t place, uintptr_t address, int plane);
void __atlas_crowd(uint32_t touchers, uintptr_t address, int plane);
void __atlas_start_marks(void);
void __atlas_start_sets(void);
void __atlas_start_shadow(void);
void __atlas_copy(uintptr_t to, uintptr_t from, size_t, uint64_t place, struct loop *);
void __atlas_move(uintptr_t to, uintptr_t from, size_t);
SPARES_REGISTERS void __atlas_forget(uintptr_t, size_t);
extern int __atlas_off;
