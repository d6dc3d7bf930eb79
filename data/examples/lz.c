// LZ77 compression and back: match loops whose length depends on the data.
// Arguments: [size [seed]]. The size is the text's length; the seed picks the input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t state;

static uint32_t next_random(void) {
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

enum { SHORTEST = 4, LONGEST = 127 + SHORTEST, WINDOW = 65535, BUCKETS = 4096, MATCH = 128 };

static void write_text(uint8_t *text, int length) {
    static const char *const words[] = {"the ", "loop ", "runs ", "a ", "kernel ", "again ", "and ",
                                        "path ", "is ", "hot ", "trace ", "of ", "each ", "call. "};
    for (int at = 0; at < length;) {
        const char *word = words[next_random() % (sizeof words / sizeof *words)];
        while (*word && at < length)
            text[at++] = (uint8_t)*word++;
    }
}

// A byte under MATCH stands for itself. Any other gives a length, and two more give a distance.
static int compress(const uint8_t *text, int length, uint8_t *packed) {
    static int last_seen[BUCKETS];
    int size = 0;
    for (int at = 0; at < length;) {
        int matched = 0, earlier = 0;
        if (at + SHORTEST <= length) {
            int bucket = (text[at] * 1089 + text[at + 1] * 121 + text[at + 2] * 11 + text[at + 3]);
            earlier = last_seen[bucket % BUCKETS];
            last_seen[bucket % BUCKETS] = at;
        }
        if (earlier < at && at - earlier <= WINDOW) {
            int most = length - at < LONGEST ? length - at : LONGEST;
            while (matched < most && text[earlier + matched] == text[at + matched])
                matched++;
        }
        if (matched < SHORTEST) {
            packed[size++] = text[at++];
            continue;
        }
        packed[size++] = (uint8_t)(MATCH + matched - SHORTEST);
        packed[size++] = (uint8_t)((at - earlier) / 256);
        packed[size++] = (uint8_t)((at - earlier) % 256);
        at += matched;
    }
    return size;
}

static void expand(const uint8_t *packed, int size, uint8_t *text) {
    for (int i = 0; i < size;) {
        int code = packed[i++];
        if (code < MATCH) {
            *text++ = (uint8_t)code;
            continue;
        }
        int distance = packed[i] * 256 + packed[i + 1];
        i += 2;
        for (int left = code - MATCH + SHORTEST; left > 0; left--, text++)
            *text = text[-distance];
    }
}

int main(int argc, char **argv) {
    int length = argc > 1 ? atoi(argv[1]) : 1500000;
    state = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (length < 1 || length > 1000000000) {
        fputs("lz: the size must be from 1 to 1000000000\n", stderr);
        return 2;
    }

    uint8_t *text = malloc(length), *packed = malloc(length), *restored = malloc(length);
    if (!text || !packed || !restored)
        return 1;
    write_text(text, length);
    int size = compress(text, length, packed);
    expand(packed, size, restored);

    uint32_t checksum = 0, faults = 0;
    for (int i = 0; i < length; i++) {
        faults += restored[i] != text[i];
        checksum = checksum * 31 + restored[i];
    }
    printf("%d bytes, %u disagreements, checksum %u\n", size, faults, checksum);
    free(text);
    free(packed);
    free(restored);
    return 0;
}
