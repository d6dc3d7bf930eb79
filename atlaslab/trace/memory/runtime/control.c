/* Where the program is: its threads, calling contexts and running loops. */
#define _GNU_SOURCE
#include "memory.h"
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define VARIABLE "ATLASLAB_MEMORY"
enum { AREA_BYTES = 1 << 30, CLOCK_BITS = 44, SHARE_AFTER = 200000, MOST_FUNCTIONS = 1 << 22 };

struct callee { struct context *context; struct callee *next; };

static struct context root;
static struct call unjoined, from_root = {.owner = &root};
static struct loop no_loop;
struct memo __atlas_no_memos[1 << MEMO_BITS];
/* Until a thread has joined, every probe misses and takes its slow way. */
__thread struct thread __atlas_thread = {&unjoined, &no_loop, NOWHERE, .memos = __atlas_no_memos};
int __atlas_threaded, __atlas_off = 1;

static int locked, descriptor = -1;
static pthread_key_t thread_end;
static char *areas[MOST_THREADS], *arena, taken[MOST_THREADS];
static struct context **first_context;
static uint64_t threads_seen, contexts_used = 1, places_used = NOWHERE + 1;

void *__atlas_reserve(void *address, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *room = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (room == MAP_FAILED || (address && room != address)) {
        if (!__atlas_off) SHARED->started = 0;
        _exit(125);
    }
    madvise(room, size, MADV_DONTDUMP);
    return room;
}

/* False in a signal handler whose thread holds the lock already. */
int __atlas_lock(void) {
    if (__atlas_thread.busy) return 0;
    __atlas_thread.busy = 1 + __atlas_threaded;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    while (__atlas_thread.busy > 1 && __atomic_exchange_n(&locked, 1, __ATOMIC_ACQUIRE)) sched_yield();
    return 1;
}

void __atlas_unlock(void) {
    if (__atlas_thread.busy > 1) __atomic_store_n(&locked, 0, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atlas_thread.busy = 0;
}

/* Other destructors may still run traced code, so this one waits for their last round. */
static void leave(void *round) {
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(thread_end, (char *)round + 1);
        return;
    }
    int slot = __atlas_thread.slot;
    __atlas_thread = (struct thread){&unjoined, &no_loop, NOWHERE, .memos = __atlas_no_memos};
    __atomic_store_n(&taken[slot], 0, __ATOMIC_RELEASE);
}

void __atlas_join(void) {
    int slot = 0;
    while (slot < MOST_THREADS && __atomic_exchange_n(&taken[slot], 1, __ATOMIC_ACQUIRE)) slot++;
    uint64_t number = __atomic_add_fetch(&threads_seen, 1, __ATOMIC_RELAXED);
    char *area = slot < MOST_THREADS && areas[slot] ? areas[slot] : __atlas_reserve(NULL, 2L * AREA_BYTES);
    struct loop *loops = (struct loop *)area;
    loops->end = (uint64_t *)(area + AREA_BYTES);
    __atlas_thread = (struct thread){
        &from_root, loops, NOWHERE, number << CLOCK_BITS, __atlas_no_memos, loops,
        loops->end + AREA_BYTES / sizeof(uint64_t) - 1, slot,
    };
    if (slot == MOST_THREADS) {
        SHARED->full = __atlas_off = 1;
        return;
    }
    areas[slot] = area;
    __atlas_thread.memos = SHARED->memos[slot];
    for (uint64_t used; (used = SHARED->threads_used) <= slot;)
        __sync_bool_compare_and_swap(&SHARED->threads_used, used, slot + 1);
    if (number > 1) {
        __atlas_threaded = 1;
        pthread_setspecific(thread_end, (void *)1);
    }
}

static void *allocate(size_t size) { return __atomic_fetch_add(&arena, size, __ATOMIC_RELAXED); }

static struct context *add_context(struct call *call, uint32_t function, uint32_t places, uint32_t calls) {
    struct context *context = allocate(sizeof *context + calls * sizeof(struct call));
    uint32_t place = __atomic_fetch_add(&places_used, places, __ATOMIC_RELAXED);
    uint32_t number = __atomic_fetch_add(&contexts_used, 1, __ATOMIC_RELAXED);
    *context = (struct context){function, place, number, call->owner};
    for (uint32_t each = 0; each < calls; each++) context->calls[each].owner = context;
    uint32_t site = call->owner == &root ? 0 : call - call->owner->calls;
    SHARED->contexts[number] = (struct context_row){call->owner->number, site, function, place};
    SHARED->places_used = places_used;
    SHARED->contexts_used = contexts_used;
    if (!first_context[function]) first_context[function] = context;
    return context;
}

static struct context *known_callee(struct call *call, uint32_t function) {
    struct callee *callee = __atomic_load_n(&call->callees, __ATOMIC_ACQUIRE);
    while (callee && callee->context->function != function) callee = callee->next;
    return callee ? callee->context : NULL;
}

/* As in the reader of the trace, a recursive call folds onto the function's first call. */
SPARES_REGISTERS struct context *__atlas_call(uint32_t function, uint32_t places, uint32_t calls) {
    if (!__atlas_thread.loops) __atlas_join();
    struct call *call = __atlas_thread.call;
    struct context *context = known_callee(call, function);
    if (!context) {
        int holding = __atlas_lock();
        context = known_callee(call, function);
        for (struct context *outer = call->owner; !context && outer != &root; outer = outer->parent)
            if (outer->function == function) context = outer;
        if (!context && (contexts_used > SHARE_AFTER || places_used > MOST_PLACES / 2))
            context = first_context[function];
        if (!context) context = add_context(call, function, places, calls);
        struct callee *callee = allocate(sizeof *callee);
        *callee = (struct callee){context, call->callees};
        __atomic_store_n(&call->callees, callee, __ATOMIC_RELEASE);
        if (holding) __atlas_unlock();
    }
    __atomic_store_n(&call->latest, context, __ATOMIC_RELEASE);
    return context;
}

SPARES_REGISTERS struct context *__atlas_enter(uint32_t function, uint32_t places, uint32_t calls) {
    return enter(function, places, calls);
}

SPARES_REGISTERS void __atlas_iterate(struct loop *loop, uint64_t place, _Bool entering, _Bool header, _Bool logged) {
    iterate(loop, place, entering, header, logged);
}

/* Distances past what is kept then come out as its length, which is a lower bound. */
SPARES_REGISTERS void __atlas_shorten_log(struct loop *loop) {
    size_t kept = (loop->end - loop->starts) / 2;
    for (size_t at = 0; at < kept; at++) loop->starts[at] = loop->end[at - kept];
    loop->end = loop->starts + kept;
    if (loop->end >= __atlas_thread.log_limit) loop->starts = loop->end = __atlas_thread.log_limit - 1;
}

/* The innermost running loop that had been entered when the value was written carries it. */
SPARES_REGISTERS void __atlas_depend(uint64_t written, struct loop *innermost) {
    struct loop *loop = innermost, *outermost = __atlas_thread.loops;
    for (size_t stride = 1; loop->entered > written; stride *= 2) {
        if (stride > loop - outermost || (loop - stride)->entered <= written) stride = 1;
        if (loop - stride <= outermost) {
            if (stride == 1) return;
            stride = 1;
        }
        loop -= stride;
    }
    uint64_t shortest = *loop->distance, distance = loop->iteration - written;
    if (shortest == 1 || written >= loop->iteration) {
        /* The same goes for all that it wrote then, for as long as the next one inside it runs. */
        uint64_t since = shortest == 1 ? loop->entered : loop->iteration;
        for (struct loop *inner = innermost; inner > loop && inner > innermost - 4; inner--)
            inner->harmless = (struct period){since, loop[1].entered - since};
        return;
    }
    if (loop->logged) {
        uint64_t *low = loop->starts, *high = loop->end;
        if (shortest && shortest <= high - low && written < *(low = high - shortest)) return;
        while (low < high) {
            uint64_t *middle = low + (high - low) / 2;
            if (*middle <= written) low = middle + 1; else high = middle;
        }
        distance = loop->end - low;
    }
    while (distance && (!shortest || distance < shortest) &&
           !__sync_bool_compare_and_swap(loop->distance, shortest, distance))
        shortest = *loop->distance;
    if (distance == 1) loop->watched.span = loop[-1].watched.span;
}

/* A child goes on running its probes, against tables of its own that nobody reads. */
static void leave_parent(void) {
    mmap(SHARED, sizeof *SHARED, PROT_READ | PROT_WRITE,
         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    __atlas_off = 1;
    locked = 0;
}

/* This runs before every constructor, and so before the C library has set up getenv. */
static void start(int argc, char **argv, char **environment) {
    for (; *environment; environment++) {
        const char *name = VARIABLE "=", *text = *environment;
        while (*name && *name == *text) name++, text++;
        if (*name) continue;
        for (descriptor = 0; *text; text++) descriptor = 10 * descriptor + *text - '0';
    }
    __atlas_reserve(SHARED, sizeof *SHARED);
    if (descriptor >= 0) {
        mmap(SHARED, sizeof *SHARED, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, descriptor, 0);
        madvise(SHARED, sizeof *SHARED, MADV_DONTDUMP);
        close(descriptor);
    }
    arena = __atlas_reserve(NULL, 64L << 30);
    first_context = __atlas_reserve(NULL, MOST_FUNCTIONS * sizeof *first_context);
    __atlas_start_shadow();
    __atlas_start_sets();
    __atlas_start_marks();
    SHARED->contexts_used = contexts_used;
    SHARED->places_used = places_used;
    SHARED->started = 1;
    __atlas_off = 0;
    __atlas_join();
}
__attribute__((section(EARLIEST), used)) static void (*early)(int, char **, char **) = start;

__attribute__((constructor(101))) static void finish_starting(void) {
    unsetenv(VARIABLE);
    pthread_key_create(&thread_end, leave);
    pthread_atfork(NULL, NULL, leave_parent);
}
