/* The probes that are linked into the program's module as IR, to be inlined in its inner loops. */
#include "memory.h"

#define PROBE __attribute__((always_inline))

PROBE void __atlas_read_inline(void *address, int plane, uint64_t place, struct loop *loop, struct habit *habit) {
    read_cell((uintptr_t)address, plane, place, loop, habit);
}

PROBE void __atlas_write_inline(void *address, int plane, uint64_t place, struct loop *loop, struct habit *habit) {
    write_cell((uintptr_t)address, plane, place, loop, habit);
}

PROBE void __atlas_iterate_inline(struct loop *loop, uint64_t place, _Bool entering, _Bool header, _Bool logged) {
    iterate(loop, place, entering, header, logged);
}

PROBE struct context *__atlas_enter_inline(uint32_t function, uint32_t places, uint32_t calls) {
    return enter(function, places, calls);
}
