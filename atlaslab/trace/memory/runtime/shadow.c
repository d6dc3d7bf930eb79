/* The shadow's pages and planes, and accesses of any size and alignment. */
#include "memory.h"
#include <sys/mman.h>

#define DIRECTORY_BYTES ((size_t)PLANES * sizeof(uint64_t) << (48 - PAGE_BITS))
#define CELLS_BYTES ((size_t)1 << 42)
#define FRESH state_of(UNWRITTEN, UNTOUCHED)
enum { WHOLE_WORD = PLANES - 1, HALF_WORD = WHOLE_WORD - 1, MOVES_TO_MERGE = 61, MERGED_TOUCHERS = 16 };

static size_t used = DIRECTORY_BYTES;
static struct cell no_cells[WORD];

void __atlas_start_shadow(void) {
    __atlas_reserve(SHADOW, used + CELLS_BYTES);
    madvise(SHADOW + used, CELLS_BYTES, MADV_HUGEPAGE);
}

/* The cell that holds `address`, or one whose state is 0. */
INLINE struct cell *cell_of(uintptr_t address, int plane) {
    struct cell *cell = find_cell(address & -(1L << plane), plane);
    return cell ? cell : no_cells;
}

INLINE int has_cells(uintptr_t address) {
    uintptr_t page = address >> PAGE_BITS;
    return (DIRECTORY(0)[page] | DIRECTORY(1)[page] | DIRECTORY(2)[page] | DIRECTORY(3)[page]) != 0;
}

/* A page's first plane starts with all of its words. The caller holds the lock. */
static void add_plane(uintptr_t address, int plane) {
    if (DIRECTORY(plane)[address >> PAGE_BITS]) return;
    if ((uintptr_t)SHADOW + used == scaled(address & -PAGE, plane)) used += sizeof(struct cell);
    struct cell *cells = (struct cell *)(SHADOW + used);
    if (!has_cells(address))
        for (int at = 0; at < PAGE >> plane; at++) cells[at].state = FRESH;
    uintptr_t base = (uintptr_t)cells - scaled(address & -PAGE, plane);
    __atomic_store_n(&DIRECTORY(plane)[address >> PAGE_BITS], base, __ATOMIC_RELEASE);
    /* The gap keeps arrays that are a multiple of a page apart from sharing the processor's cache sets. */
    used += sizeof *cells * (PAGE >> plane) + 64;
}

INLINE int plane_of(uintptr_t word) {
    int plane = WHOLE_WORD;
    while (plane >= 0 && !__atomic_load_n(&cell_of(word, plane)->state, __ATOMIC_ACQUIRE)) plane--;
    return plane;
}

/* Gives a word cells no larger than those of `wanted`. Returns their plane, or -1 in a signal
 * handler that has interrupted the runtime. */
static __attribute__((noinline)) int split(uintptr_t word, int wanted) {
    if (!__atlas_lock()) return -1;
    int plane = plane_of(word);
    if (plane < 0 || plane > wanted) add_plane(word, wanted);
    if (plane > wanted) {
        struct cell *from = cell_of(word, plane), *to = cell_of(word, wanted);
        for (int at = (WORD >> plane) - 1; at >= 0; at--) {
            struct cell cell = from[at];
            if (__atlas_threaded) cell.state = __atomic_exchange_n(&from[at].state, 0, __ATOMIC_ACQ_REL);
            from[at].state = 0;
            for (int part = (1 << (plane - wanted)) - 1; part >= 0; part--) to[(at << (plane - wanted)) + part] = cell;
        }
    }
    __atlas_unlock();
    return plane < 0 || plane > wanted ? wanted : plane;
}

/* Joins a word's cells if they are alike, so that a wide access takes the quick way again.
 * Unlike touchers may be crowded for it: memory that once held a string would else stay in bytes. */
static void merge(uintptr_t word, int plane, int wanted) {
    struct cell *from = cell_of(word, plane);
    int parts = 1 << (wanted - plane), alike = 1;
    for (int at = 0; at < WORD >> plane; at++) {
        struct cell *first = &from[at & -parts];
        if ((uint32_t)from[at].state != (uint32_t)first->state || from[at].written != first->written) return;
        alike &= from[at].state == first->state;
    }
    if (!alike && !crowds(MERGED_TOUCHERS)) return;
    for (int at = 0; !alike && at < WORD >> plane; at++) {
        __atlas_crowd(from[at].state >> 32, word + (at << plane), plane);
        from[at].state = state_of(from[at].state, CROWDED);
    }
    if (!__atlas_lock()) return;
    add_plane(word, wanted);
    for (int at = 0; at < WORD >> wanted; at++) cell_of(word, wanted)[at] = from[at * parts];
    for (int at = 0; at < WORD >> plane; at++) from[at].state = 0;
    __atlas_unlock();
}

/* The largest plane whose cells start at `address` and fit in `size` bytes. */
INLINE int fitting(uintptr_t address, size_t size) {
    int aligned = __builtin_ctzl(address | WORD), fits = 63 - __builtin_clzl(size);
    return aligned < fits ? aligned : fits;
}

/* The plane of a cell that starts at `address` and is no larger than one of `wanted`. */
INLINE int prepare(uintptr_t address, int wanted) {
    if (LIKELY(cell_of(address, wanted)->state)) return wanted;
    int plane = plane_of(address & -WORD);
    return plane >= 0 && plane <= wanted ? plane : split(address & -WORD, wanted);
}

INLINE struct memo *recall(uint64_t state, uint64_t access) {
    struct memo *memo = memo_of(state, access);
    if (LIKELY(memo->from == state && (memo->access & ~MARKS) == access)) return memo;
    if (!__atlas_lock()) return NULL;
    __atlas_learn(memo, state, access);
    __atlas_unlock();
    return memo;
}

INLINE void finish(struct cell *cell, uint64_t access, struct loop *loop) {
    if ((access & 3) == READ)
        check_dependence(cell, loop);
    else
        cell->written = __atlas_thread.clock;
}

/* False if it must be tried again, since another thread has changed the cell or its plane. */
INLINE int apply(struct cell *cell, uintptr_t address, int plane, uint64_t access, struct loop *loop) {
    uint64_t state = __atomic_load_n(&cell->state, __ATOMIC_RELAXED);
    if (!state) return 0;
    uint32_t touchers = state >> 32;
    /* One memo serves all of a place's writes to crowded cells. */
    struct memo *memo = recall(touchers == CROWDED && (access & 3) == WRITE ? state_of(0, CROWDED) : state, access);
    if (memo && !take_step(cell, state, memo, plane)) return 0;
    if (memo && memo->access & MARKS) {
        if (UNLIKELY(touchers != CROWDED)) __atlas_crowd(touchers, address, plane);
        __atlas_mark(access >> 2, address, plane);
    }
    finish(cell, access, loop);
    return 1;
}

INLINE int ready(void) {
    if (UNLIKELY(!__atlas_thread.loops)) __atlas_join();
    return !__atlas_off && !__atlas_thread.busy;
}

static SPARES_REGISTERS __attribute__((noinline)) void access_range(uintptr_t start, size_t size, uint64_t access, struct loop *loop) {
    for (uintptr_t address = start, end = start + size; address < end;) {
        int wanted = fitting(address, end - address), plane = prepare(address, wanted);
        struct cell *cell = cell_of(address, plane);
        int parts = 1 << (wanted - plane), done = 0;
        while (done < parts && apply(cell + done, address + (done << plane), plane, access, loop)) done++;
        if (parts > 1 && size <= WORD && !__atlas_threaded) merge(address & -WORD, plane, wanted);
        address += done << plane;
    }
}

/* A pair of 4-byte fields that is moved as one word is common, and stays as two cells: merged, it
 * would be split again at a field's next use. One move in so many does merge, in case the word has
 * become a pointer for good. */
SPARES_REGISTERS void __atlas_access(uintptr_t address, size_t size, uint64_t access, struct loop *loop) {
    if (!size || !ready()) return;
    int plane = fitting(address, size);
    if (size == 1 << plane && apply(cell_of(address, plane), address, plane, access, loop)) return;
    if (size == WORD && plane == WHOLE_WORD && ++__atlas_thread.moves % MOVES_TO_MERGE)
        while (size && apply(cell_of(address, HALF_WORD), address, HALF_WORD, access, loop)) {
            address += WORD / 2;
            size -= WORD / 2;
        }
    if (size) access_range(address, size, access, loop);
}

INLINE void set_value(struct cell *cell, uint32_t readers, uint64_t written) {
    /* Little-endian: the touchers stay, and so does the 0 of a cell that has moved to another plane. */
    if (cell->state && !__atlas_threaded)
        cell->state = state_of(readers, cell->state >> 32); /* The next load would wait for half a store. */
    else if (cell->state)
        *(volatile __attribute__((may_alias)) uint32_t *)&cell->state = readers;
    cell->written = written;
}

/* What the cell at `from` holds, and how much of it can go in one piece to `to`, as a plane. */
INLINE struct cell fetch(uintptr_t to, uintptr_t from, size_t size, int *plane) {
    int found = plane_of(from & -WORD), wanted = fitting(to | from, size);
    struct cell cell = found < 0 ? (struct cell){0} : *cell_of(from, found);
    *plane = found >= 0 && found < wanted ? found : wanted;
    return cell.state ? cell : (struct cell){FRESH};
}

/* The whole of an aligned word, in a program with one thread. */
INLINE void copy_word(uintptr_t to, uintptr_t from, uint64_t place, struct loop *loop) {
    int plane = prepare(from, WHOLE_WORD), target = prepare(to, plane);
    struct cell *source = cell_of(from, plane), *cell = cell_of(to, target);
    for (int at = 0; at < WORD; source++) {
        apply(source, from + at, plane, access_of(place, READ), loop);
        uint32_t readers = recall((uint32_t)source->state, access_of(place, COPY))->to;
        for (int end = at + (1 << plane); at < end; at += 1 << target, cell++) {
            apply(cell, to + at, target, access_of(place, WRITE), loop);
            set_value(cell, readers, __atlas_thread.clock);
        }
    }
    if (target < plane && (target < HALF_WORD || ++__atlas_thread.moves % MOVES_TO_MERGE == 0)) merge(to, target, plane);
}

enum { BATCH = 512 };

/* A copy reads and writes, and the bytes remember who first wrote them. */
void __atlas_copy(uintptr_t to, uintptr_t from, size_t size, uint64_t place, struct loop *loop) {
    if (!ready()) return;
    if ((to | from | size) % WORD == 0 && !__atlas_threaded) {
        for (size_t done = 0; done < size; done += WORD) {
            size_t at = to > from ? size - WORD - done : done;
            copy_word(to + at, from + at, place, loop);
        }
        return;
    }
    access_range(from, size, access_of(place, READ), loop);
    /* In batches, from the end that an overlap does not spoil. */
    for (size_t left = size, batch; left; left -= batch) {
        batch = left < BATCH ? left : BATCH;
        size_t start = to > from ? left - batch : size - left;
        struct { uint32_t readers; int plane; } values[BATCH];
        int count = 0;
        for (size_t at = start; at < start + batch; at += 1 << values[count++].plane) {
            uint32_t readers = fetch(to + at, from + at, start + batch - at, &values[count].plane).state;
            values[count].readers = recall(readers, access_of(place, COPY))->to;
        }
        for (uintptr_t index = 0, at = to + start; index < count; index++) {
            for (uintptr_t end = at + (1 << values[index].plane); at < end;) {
                int plane = prepare(at, fitting(at, end - at));
                struct cell *cell = cell_of(at, plane);
                if (!apply(cell, at, plane, access_of(place, WRITE), loop)) continue;
                set_value(cell, values[index].readers, __atlas_thread.clock);
                at += 1 << plane;
            }
        }
    }
}

/* For realloc: the same values at another address. */
void __atlas_move(uintptr_t to, uintptr_t from, size_t size) {
    if (!ready()) return;
    for (size_t at = 0; at < size;) {
        if (!has_cells(from + at)) {
            at += PAGE - (from + at) % PAGE;
            continue;
        }
        int plane;
        struct cell source = fetch(to + at, from + at, size - at, &plane);
        plane = prepare(to + at, plane);
        set_value(cell_of(to + at, plane), source.state | MOVED, source.written);
        at += 1 << plane;
    }
}

INLINE void clear(struct cell *cell) { set_value(cell, UNWRITTEN, 0); }

/* Words of one page. The finer planes are passed over once every word has been found. */
INLINE void clear_words(uintptr_t address, size_t words) {
    size_t left = words;
#pragma clang loop unroll(full)
    for (int plane = WHOLE_WORD; plane >= 0; plane--) {
        struct cell *cells = left || __atlas_threaded ? find_cell(address, plane) : NULL;
        for (size_t word = 0; cells && word < words; word++, cells += WORD >> plane) {
            if (!cells->state) continue;
            for (int at = 0; at < WORD >> plane; at++) clear(cells + at);
            left--;
        }
    }
}

/* The memory is free, or has just been given to a variable: nobody has written it. */
SPARES_REGISTERS void __atlas_forget(uintptr_t address, size_t size) {
    if (__atlas_off || __atlas_thread.busy) return;
    for (uintptr_t end = address + size; address < end;) {
        if (!has_cells(address)) {
            address += PAGE - address % PAGE;
            continue;
        }
        if (address % WORD == 0 && end - address >= WORD) {
            size_t words = (end < (address | PAGE - 1) + 1 ? end - address : PAGE - address % PAGE) / WORD;
            clear_words(address, words);
            address += words * WORD;
            continue;
        }
        int wanted = fitting(address, end - address), plane = prepare(address, wanted);
        struct cell *cell = cell_of(address, plane);
        for (int part = 0; part < 1 << (wanted - plane); part++) clear(cell + part);
        address += 1 << wanted;
    }
}

#define PROBES(plane)                                                                            \
    SPARES_REGISTERS void __atlas_read##plane(uintptr_t at, uint64_t place, struct loop *loop) { \
        read_cell(at, plane, place, loop, NULL);                                                 \
    }                                                                                            \
    SPARES_REGISTERS void __atlas_write##plane(uintptr_t at, uint64_t place, struct loop *loop) { \
        write_cell(at, plane, place, loop, NULL);                                                \
    }
PROBES(0) PROBES(1) PROBES(2) PROBES(3)

void __atlas_read(uintptr_t address, size_t size, uint64_t place, struct loop *loop) {
    __atlas_access(address, size, access_of(place, READ), loop);
}

void __atlas_write(uintptr_t address, size_t size, uint64_t place, struct loop *loop) {
    __atlas_access(address, size, access_of(place, WRITE), loop);
}
