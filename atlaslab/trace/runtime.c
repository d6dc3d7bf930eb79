/* The runtime inside a traced program: it hands chunks of the trace to recorder.py.
 *
 * Each thread writes a stream of its own, and so does each level of its signal handlers, which
 * interrupt code whose cursor is in a register. The chunks are in shared memory, so they outlive
 * the program. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* These mirror recorder.py and numbering.py. A chunk starts on a multiple of STRIDE, so a cursor
 * is past its end exactly when the bit CHUNK is set. */
enum { CHUNK = 1 << 18, STRIDE = 2 * CHUNK, SLOTS = 4096, BACKLOG = 64, JUMP_WORD = 1 };
enum { FREE, WRITING, HANDED_OVER };
enum { UNKNOWN_LENGTH = -1, HANDLER_LEVELS = 8, STACK_GROWTH = 8 };

struct slot { _Atomic int32_t state; int32_t stream, sequence, length; };
struct shared {
    _Atomic int64_t streams, slots_used, handed, drained, stop, starved;
    int64_t crashed_stream, crash_address, crash_caller;
    struct slot slots[SLOTS];
};
struct stream { int32_t number, sequence; struct slot *slot; char *cursor; };

static struct shared *shared;
static char *chunks;
static int started;
static pthread_key_t thread_end;
static char scratch[3 * STRIDE];
static void (*handlers[NSIG])(int, siginfo_t *, void *);

#define NO_CHUNK ((char *)CHUNK)
__thread char *__atlas_cursor = NO_CHUNK;
static __thread struct stream streams[HANDLER_LEVELS];
static __thread volatile int level;

extern int __sigaction(int, const struct sigaction *, struct sigaction *);

static char *aligned(char *address) { return (char *)(((uintptr_t)address + STRIDE - 1) & -STRIDE); }
static char *chunk_of(struct slot *slot) { return chunks + (slot - shared->slots) * (size_t)STRIDE; }

/* Without a cursor, the reader finds the end by the zero word behind the last record. */
static void hand_over(struct stream *stream, char *cursor) {
    if (shared && stream->slot) {
        stream->slot->length = cursor ? cursor - chunk_of(stream->slot) : UNKNOWN_LENGTH;
        stream->slot->state = HANDED_OVER;
        shared->handed++;
    }
    stream->slot = NULL;
    stream->cursor = NULL;
}

/* The chunk is in the cache of the core that compressed it. Probes would wait for each line in turn. */
static void own_lines(char *chunk) {
#ifdef __x86_64__
    size_t count = CHUNK;
    __asm__ volatile("rep stosb" : "+D"(chunk), "+c"(count) : "a"(0) : "memory");
#endif
}

static char *take_chunk(struct stream *stream) {
    while (shared->handed - shared->drained >= BACKLOG && !shared->stop)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    /* The lowest free slot is the likeliest to be in the processor's cache. */
    for (int64_t index = 0; index < SLOTS && !shared->stop; index++) {
        struct slot *slot = &shared->slots[index];
        int32_t expected = FREE;
        if (slot->state != FREE || !atomic_compare_exchange_strong(&slot->state, &expected, WRITING))
            continue;
        for (int64_t used = shared->slots_used; used <= index;)
            atomic_compare_exchange_weak(&shared->slots_used, &used, index + 1);
        *(volatile uint16_t *)chunk_of(slot) = 0;
        if (stream->sequence) own_lines(chunk_of(slot));
        if (stream->sequence == 0) stream->number = shared->streams++;
        slot->stream = stream->number;
        slot->sequence = stream->sequence++;
        slot->length = UNKNOWN_LENGTH;
        stream->slot = slot;
        pthread_setspecific(thread_end, streams);
        return chunk_of(slot);
    }
    if (!shared->stop) shared->starved = shared->stop = 1;
    return aligned(scratch);
}

static void block_signals(sigset_t *before) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, before);
}

static void end_thread(void *unused) {
    sigset_t mask;
    block_signals(&mask);
    for (int each = 0; each < HANDLER_LEVELS; each++)
        hand_over(&streams[each], each == level ? __atlas_cursor : each > level ? streams[each].cursor : NULL);
    __atlas_cursor = NO_CHUNK;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* A child goes on writing, into memory of its own that nobody reads. */
static void leave_parent(void) {
    if (!shared) return;
    mmap(shared, (SLOTS + 1) * (size_t)STRIDE, PROT_READ | PROT_WRITE,
         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    shared = NULL;
}

static void note_crash(int number, siginfo_t *info, void *context) {
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    if (shared && level < HANDLER_LEVELS) {
        shared->crashed_stream = streams[level].number;
        /* The caller is right for a leaf of the C library, such as memcpy. */
#if defined(__x86_64__)
        shared->crash_address = machine->gregs[REG_RIP];
        shared->crash_caller = *(int64_t *)machine->gregs[REG_RSP];
#elif defined(__aarch64__)
        shared->crash_address = machine->pc;
        shared->crash_caller = machine->regs[30];
#endif
#ifdef __PIC__ /* A library's line table counts from where it was loaded. */
        extern char __ehdr_start __attribute__((visibility("hidden")));
        shared->crash_address -= (int64_t)&__ehdr_start;
        shared->crash_caller -= (int64_t)&__ehdr_start;
#endif
    }
    raise(number);
}

static void attach(int file) {
    size_t size = (SLOTS + 1) * (size_t)STRIDE;
    char *room = mmap(NULL, size + STRIDE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) return;
    void *mapped = mmap(aligned(room), size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) return;
    madvise(mapped, size, MADV_DONTDUMP);
    chunks = (char *)mapped + STRIDE;
    shared = mapped;
}

__attribute__((constructor(101))) static void start(void) {
    if (started++) return;
    const char *file = getenv("ATLASLAB_TRACE");
    if (!file) return;
    /* The program sees the environment and the files that it would see untraced. */
    int descriptor = strtol(file, NULL, 10);
    unsetenv("ATLASLAB_TRACE");
    attach(descriptor);
    close(descriptor);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_key_create(&thread_end, end_thread);
    pthread_atfork(NULL, NULL, leave_parent);

    /* Probes make frames larger, which must not overflow a recursion that fitted. */
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < stack.rlim_max / STACK_GROWTH) {
        stack.rlim_cur *= STACK_GROWTH;
        setrlimit(RLIMIT_STACK, &stack);
    }
    struct sigaction crash = {.sa_sigaction = note_crash, .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_NODEFER};
    for (const int *fatal = (const int[]){SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, 0}; *fatal; fatal++)
        __sigaction(*fatal, &crash, NULL);
}

static char *refill(char *cursor) {
    int error = errno;
    sigset_t mask;
    /* The program may have replaced a function that is called from here with a traced one. */
    char *fresh = __atlas_cursor = aligned(scratch);
    block_signals(&mask);
    start();
    if (shared && level < HANDLER_LEVELS) {
        hand_over(&streams[level], cursor);
        fresh = take_chunk(&streams[level]);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    errno = error;
    return fresh;
}

__attribute__((preserve_most)) char *__atlas_refill(char *cursor) { return refill(cursor); }

void __atlas_before_setjmp(volatile int *frame) { *frame = level; }

void __atlas_after_setjmp(volatile int *frame) {
    char *cursor = __atlas_cursor;
    if (*frame < level) { /* A jump out of signal handlers, which will never finish. */
        sigset_t mask;
        block_signals(&mask);
        for (; level > *frame; level--, cursor = NULL)
            if (level < HANDLER_LEVELS) {
                hand_over(&streams[level], cursor);
                streams[level].sequence = 0;
            }
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
    if (!cursor || (uintptr_t)cursor & CHUNK) cursor = refill(cursor);
    ((volatile uint16_t *)cursor)[4] = 0;
    *(volatile __attribute__((aligned(2))) uint64_t *)cursor = (uint64_t)frame << 16 | JUMP_WORD;
    __atlas_cursor = cursor + 8;
}

static void run_handler(int number, siginfo_t *info, void *context) {
    char *interrupted = __atlas_cursor;
    int own = ++level;
    atomic_signal_fence(memory_order_seq_cst);
    __atlas_cursor = own < HANDLER_LEVELS && streams[own].cursor ? streams[own].cursor : NO_CHUNK;
    handlers[number](number, info, context);
    if (own < HANDLER_LEVELS) streams[own].cursor = __atlas_cursor;
    __atlas_cursor = interrupted;
    atomic_signal_fence(memory_order_seq_cst);
    level--;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
    if (number <= 0 || number >= NSIG) return __sigaction(number, action, old);
    void (*before)(int, siginfo_t *, void *) = handlers[number];
    struct sigaction wrapped;
    if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
        handlers[number] = action->sa_sigaction;
        wrapped = *action;
        wrapped.sa_sigaction = run_handler;
        action = &wrapped;
    }
    if (__sigaction(number, action, old)) return -1;
    if (old && old->sa_sigaction == run_handler) old->sa_sigaction = before;
    if (old && old->sa_sigaction == note_crash) *old = (struct sigaction){.sa_handler = SIG_DFL};
    return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    return set_action(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

/* These replace the C library's. They are weak, since a program may use the names for its own. */
#define REPLACES __attribute__((weak))
REPLACES int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return set_action(number, action, old);
}
REPLACES sighandler_t signal(int number, sighandler_t handler) {
    return set_handler(number, handler, SA_RESTART);
}
REPLACES sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}
/* A true vfork child would write into its parent's stream. */
REPLACES pid_t vfork(void) { return fork(); }
