// Support for a program with frames switched in: a second stack, and a tally of the attempts.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

// Only the pages that are touched take memory.
#define STACK_BYTES ((size_t)1 << 30)

// Shared with Python. Each frame has the attempts that it has left, its commits, and then the
// rollbacks at each guard.
static int64_t *tally;
static pthread_key_t stack_key;

static void free_stack(void *stack) { munmap(stack, STACK_BYTES); }

__attribute__((constructor(101))) static void start(void) {
    pthread_key_create(&stack_key, free_stack);
    const char *descriptor = getenv("ATLASLAB_FRAMES");
    struct stat status;
    if (!descriptor || fstat(atoi(descriptor), &status))
        return;
    void *shared = mmap(0, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, atoi(descriptor), 0);
    if (shared != MAP_FAILED)
        tally = shared;
    unsetenv("ATLASLAB_FRAMES");
}

// Where a function's record goes: at the free end of this thread's second stack.
void *atlas_frames_record(void *top) {
    if (top)
        return top;
    void *stack = mmap(0, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED)
        abort();
    if (tally)
        pthread_setspecific(stack_key, stack);
    return stack;
}

int32_t atlas_frames_wanted(int32_t row) {
    return tally && tally[row] > 0 && __atomic_fetch_sub(&tally[row], 1, __ATOMIC_RELAXED) > 0;
}

void atlas_frames_count(int32_t row, int32_t failed_guard) {
    __atomic_fetch_add(&tally[row + 1 + failed_guard], 1, __ATOMIC_RELAXED);
}
