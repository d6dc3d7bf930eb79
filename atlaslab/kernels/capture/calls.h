// What calls.c needs of blocks.c.
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint64_t start, size;
} Block;

typedef struct {
  Block *at;
  uint64_t count, room;
} Blocks;

// Everything here takes its memory straight from the system, to leave the heap as it is.
void *atlaslab_reserve(uint64_t bytes);
void atlaslab_append(Blocks *blocks, Block block);
void atlaslab_sort(Blocks *blocks);
void atlaslab_release(Blocks *blocks);

// Notes the program's allocations and mappings as they are now. `globals` are from its symbols.
void atlaslab_survey(const Block *globals, uint64_t count, uint64_t stack);
// The allocation that a pointer belongs to, of size 0 if there is none. A word that only might be
// a pointer is not `certain`. `*before` is an allocation that ends right there.
Block atlaslab_block_at(uint64_t address, bool certain, Block *before);
// Whether it is the whole mapping of a file, such as the C library's data.
bool atlaslab_is_file(Block block);
