/* Plain block counters and a log of the first blocks, in a file that survives any death. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ROOM = 1 << 20 };
static struct { _Atomic int64_t logged, counts[ROOM], log[ROOM]; } *file;
static int is_child;

static void forked(void) { is_child = 1; }

void count_block(int block) {
    if (is_child) return;
    if (!file) {
        file = mmap(0, sizeof *file, PROT_READ | PROT_WRITE, MAP_SHARED, atoi(getenv("COUNTS")), 0);
        pthread_atfork(0, 0, forked);
    }
    file->counts[block]++;
    if (file->logged < ROOM) file->log[file->logged++ % ROOM] = block;
}
