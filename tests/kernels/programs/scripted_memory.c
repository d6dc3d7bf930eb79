// Touches memory as its input says, from four nested loops. getwchar leaves no trace in memory.
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#define AT(type) *(volatile type *)at
#define SIZE(code, type)                                                       \
    case code: (void)(AT(type##_any)); break;                                  \
    case code + 4: AT(type##_any) = 1; break;

typedef uint8_t __attribute__((aligned(1), may_alias)) uint8_t_any;
typedef uint16_t __attribute__((aligned(1), may_alias)) uint16_t_any;
typedef uint32_t __attribute__((aligned(1), may_alias)) uint32_t_any;
typedef uint64_t __attribute__((aligned(1), may_alias)) uint64_t_any;

_Alignas(4096) char pages[8192];

static __attribute__((noinline)) void act(void) {
    char *pool = pages + 4096 - 16; // It straddles two pages.
    int kind = getwchar();
    char *at = pool + getwchar();
    char *from = pool + getwchar();
    int size = getwchar();
    switch (kind) {
        SIZE(0, uint8_t) SIZE(1, uint16_t) SIZE(2, uint32_t) SIZE(3, uint64_t)
        case 8: memset(at, 1, size); break;
        case 9: memmove(at, from, size); break;
    }
}

int main(void) {
    act();
    while (getwchar()) { // outer
        while (getwchar()) { // middle
            act();
            while (getwchar()) // inner
                act();
        }
        act();
        while (getwchar()) // sibling
            act();
    }
    while (getwchar()) // last
        act();
}
