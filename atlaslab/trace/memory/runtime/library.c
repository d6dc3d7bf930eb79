/* What the C library does to the program's memory.
 *
 * Calls in traced code go to the `__atlas_library_` function of the same name. The allocator's
 * functions are replaced for the whole process, since libraries free memory too. */
#define _GNU_SOURCE
#include "memory.h"
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* The runtime calls no string function of its own accord: the program may have its own, traced. */
static __attribute__((no_builtin)) size_t length(const char *text, size_t most) {
    size_t size = 0;
    while (size < most && text[size]) size++;
    return size;
}

static size_t with_end(const char *text, size_t most) {
    size_t size = length(text, most);
    return size + (size < most);
}

static size_t compared(const char *a, const char *b, size_t most) {
    size_t size = 0;
    while (size < most && a[size] && a[size] == b[size]) size++;
    return size + (size < most);
}

static void note(int kind, const void *address, ssize_t size) {
    if (size > 0) __atlas_access((uintptr_t)address, size, access_of(__atlas_thread.place, kind), __atlas_thread.loop);
}

static void copied(const void *to, const void *from, size_t size) {
    __atlas_copy((uintptr_t)to, (uintptr_t)from, size, __atlas_thread.place, __atlas_thread.loop);
}

static void formatted(char *buffer, size_t room, int size) {
    if (size >= 0) note(WRITE, buffer, (size_t)size < room ? size + 1 : room);
}

#define WRAP(type, name, parameters, arguments, effects) \
    type __atlas_library_##name parameters {             \
        type result = name arguments;                    \
        effects;                                         \
        return result;                                   \
    }
#define ALL SIZE_MAX
typedef const char *text;

WRAP(void *, memcpy, (void *to, text from, size_t n), (to, from, n), copied(to, from, n))
WRAP(void *, memmove, (void *to, text from, size_t n), (to, from, n), copied(to, from, n))
WRAP(void *, memset, (void *to, int value, size_t n), (to, value, n), note(WRITE, to, n))
WRAP(int, memcmp, (text a, text b, size_t n), (a, b, n), note(READ, a, n); note(READ, b, n))
WRAP(int, bcmp, (text a, text b, size_t n), (a, b, n), note(READ, a, n); note(READ, b, n))
WRAP(char *, memchr, (text a, int c, size_t n), (a, c, n), note(READ, a, result ? result - a + 1 : n))
WRAP(size_t, strlen, (text a), (a), note(READ, a, result + 1))
WRAP(size_t, strnlen, (text a, size_t n), (a, n), note(READ, a, result + (result < n)))
WRAP(char *, strchr, (text a, int c), (a, c), note(READ, a, result ? result - a + 1 : with_end(a, ALL)))
WRAP(char *, strrchr, (text a, int c), (a, c), note(READ, a, with_end(a, ALL)))
WRAP(int, strcmp, (text a, text b), (a, b), size_t n = compared(a, b, ALL); note(READ, a, n); note(READ, b, n))
WRAP(int, strncmp, (text a, text b, size_t n), (a, b, n), n = compared(a, b, n); note(READ, a, n); note(READ, b, n))
WRAP(char *, strcpy, (char *to, text from), (to, from), copied(to, from, with_end(to, ALL)))
WRAP(char *, stpcpy, (char *to, text from), (to, from), copied(to, from, result - to + 1))
WRAP(char *, strncpy, (char *to, text from, size_t n), (to, from, n), note(WRITE, to, n); copied(to, from, with_end(to, n)))
WRAP(char *, strcat, (char *to, text from), (to, from), size_t n = length(from, ALL); size_t had = length(to, ALL) - n;
     note(READ, to, had); copied(to + had, from, n + 1))
WRAP(char *, strdup, (text from), (from), if (result) copied(result, from, with_end(from, ALL)))
WRAP(ssize_t, read, (int file, void *to, size_t n), (file, to, n), note(WRITE, to, result))
WRAP(ssize_t, pread, (int file, void *to, size_t n, off_t at), (file, to, n, at), note(WRITE, to, result))
WRAP(ssize_t, recv, (int file, void *to, size_t n, int flags), (file, to, n, flags), note(WRITE, to, result > (ssize_t)n ? n : result))
WRAP(size_t, fread, (void *to, size_t each, size_t n, FILE *file), (to, each, n, file), note(WRITE, to, result * each))
WRAP(char *, fgets, (char *to, int n, FILE *file), (to, n, file), if (result) note(WRITE, to, with_end(to, n)))
WRAP(ssize_t, getline, (char **to, size_t *n, FILE *file), (to, n, file), note(WRITE, *to, result + 1))
WRAP(ssize_t, write, (int file, text from, size_t n), (file, from, n), note(READ, from, result))
WRAP(size_t, fwrite, (text from, size_t each, size_t n, FILE *file), (from, each, n, file), note(READ, from, result * each))
WRAP(int, puts, (text from), (from), note(READ, from, with_end(from, ALL)))
WRAP(int, fputs, (text from, FILE *file), (from, file), note(READ, from, with_end(from, ALL)))
WRAP(int, vsnprintf, (char *to, size_t n, text format, va_list rest), (to, n, format, rest), formatted(to, n, result))
WRAP(int, munmap, (void *at, size_t n), (at, n), if (!result) __atlas_forget((uintptr_t)at, n))

int __atlas_library_snprintf(char *to, size_t room, text format, ...) {
    va_list rest;
    va_start(rest, format);
    int size = __atlas_library_vsnprintf(to, room, format, rest);
    va_end(rest);
    return size;
}

int __atlas_library_sprintf(char *to, text format, ...) {
    va_list rest;
    va_start(rest, format);
    int size = vsprintf(to, format, rest);
    va_end(rest);
    formatted(to, ALL, size);
    return size;
}

/* The registers that a variadic function saves lie where other frames were, and no store shows it. */
void __atlas_va_start(va_list *list) {
    __atlas_forget((uintptr_t)list, sizeof *list);
#if defined(__x86_64__)
    __atlas_forget((uintptr_t)(*list)->reg_save_area, 6 * 8 + 8 * 16);
#endif
}

static void (*next_free)(void *);
static void *(*next_realloc)(void *, size_t);
static int (*next_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static void find_library(int argc, char **argv, char **environment) {
    next_free = dlsym(RTLD_NEXT, "free");
    next_realloc = dlsym(RTLD_NEXT, "realloc");
    next_create = dlsym(RTLD_NEXT, "pthread_create");
}
__attribute__((section(".preinit_array"), used)) static void (*early)(int, char **, char **) = find_library;

/* These are weak, since a program may bring an allocator of its own. */
__attribute__((weak)) void free(void *block) {
    if (!block || !next_free) return;
    __atlas_forget((uintptr_t)block, malloc_usable_size(block));
    next_free(block);
}

__attribute__((weak)) void *realloc(void *block, size_t size) {
    size_t had = block ? malloc_usable_size(block) : 0;
    if (size > had && had && __atlas_threaded) {
        /* Another thread could be given the old block before its cells had been moved. */
        void *larger = malloc(size);
        if (!larger) return NULL;
        __atlas_move((uintptr_t)larger, (uintptr_t)block, had);
        memcpy(larger, block, had);
        free(block);
        return larger;
    }
    if (size < had) __atlas_forget((uintptr_t)block + size, had - size);
    void *moved = next_realloc(block, size);
    if (moved && had && moved != block) {
        __atlas_move((uintptr_t)moved, (uintptr_t)block, size < had ? size : had);
        __atlas_forget((uintptr_t)block, size < had ? size : had);
    }
    return moved;
}

/* Cells change by compare-and-swap from before there is a second thread. */
__attribute__((weak)) int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    __atlas_threaded = 1;
    return next_create(thread, attributes, run, argument);
}
