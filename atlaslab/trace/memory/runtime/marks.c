/* The addresses that each place has touched in crowded cells: a bit for each, in rows. */
#include "memory.h"
#include <sys/mman.h>

enum { RECENT_BITS = 20 };

static uint32_t *recent; /* The row that was last used for each hash, found without the lock. */

void __atlas_mark(uint32_t place, uintptr_t address, int plane) {
    uint64_t key = (uint64_t)place << 40 | address / ROW_ADDRESSES;
    /* A place's neighbouring rows have neighbouring hints. */
    uint32_t *hint = &recent[((place * 0x9e3779b1 >> (32 - RECENT_BITS)) + key) % (1 << RECENT_BITS)];
    uint32_t row = __atomic_load_n(hint, __ATOMIC_ACQUIRE);
    if (UNLIKELY(SHARED->rows[row].key != key)) {
        if (!__atlas_lock()) return;
        __atomic_store_n(hint, row = __atlas_row(key), __ATOMIC_RELEASE);
        __atlas_unlock();
    }
    uint8_t *bits = &SHARED->rows[row].bits[address % ROW_ADDRESSES / WORD];
    uint8_t touched = ((1 << (1 << plane)) - 1) << address % WORD;
    if (!__atlas_threaded)
        *bits |= touched;
    else if (~*bits & touched)
        __atomic_fetch_or(bits, touched, __ATOMIC_RELAXED);
}

/* For a cell that has just become crowded. Its bytes are taken off the steps that build its former
 * touchers. They may have come by others, but a footprint is the same by every way to a set. */
void __atlas_crowd(uint32_t touchers, uintptr_t address, int plane) {
    for (struct step *step; (step = &SHARED->steps[touchers])->source; touchers = step->source) {
        if (!__atlas_lock()) return;
        step->bytes -= 1 << plane;
        __atlas_unlock();
        __atlas_mark(step->place, address, plane);
    }
}

void __atlas_start_marks(void) {
    recent = __atlas_reserve(NULL, sizeof *recent << RECENT_BITS);
    madvise(recent, sizeof *recent << RECENT_BITS, MADV_HUGEPAGE);
    SHARED->rows_used = 1;
}
