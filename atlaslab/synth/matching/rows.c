#include <stdlib.h>
#include <string.h>

// One array of a kernel: `count` rows of `bytes` each. A flat array is its own one row.
typedef struct {
  void *const *rows;
  long count, bytes;
  int is_written, is_flat;
  char *packed;
} atlaslab_Rows;

typedef struct {
  const char *start, *stop;
  int is_written;
} atlaslab_Span;

static int atlaslab_by_start(const void *first, const void *second) {
  const atlaslab_Span *a = first, *b = second;
  return (a->start > b->start) - (a->start < b->start);
}

static int atlaslab_are_apart(const atlaslab_Rows *arrays, int count) {
  long total = 0, used = 0;
  for (int at = 0; at < count; at++) {
    if (arrays[at].count < 1 || arrays[at].bytes < 1) return 0;
    total += arrays[at].count;
  }
  atlaslab_Span *spans = malloc(total * sizeof *spans);
  if (!spans) return 0;
  for (const atlaslab_Rows *array = arrays; array < arrays + count; array++)
    for (long row = 0; row < array->count; row++) {
      const char *start = array->rows[row];
      spans[used++] = (atlaslab_Span){start, start + array->bytes, array->is_written};
    }
  qsort(spans, total, sizeof *spans, atlaslab_by_start);
  const char *touched = 0, *written = 0; // how far the earlier spans reach
  for (used = 0; used < total; used++) {
    atlaslab_Span span = spans[used];
    if (span.start < (span.is_written ? touched : written)) break;
    if (span.stop > touched) touched = span.stop;
    if (span.is_written) written = span.stop;
  }
  free(spans);
  return used == total;
}

// Copies each array's rows into one block, unless something that is written overlaps.
static int atlaslab_pack(atlaslab_Rows *arrays, int count) {
  if (!atlaslab_are_apart(arrays, count)) return 0;
  for (atlaslab_Rows *array = arrays; array < arrays + count; array++) {
    if (array->is_flat) continue;
    if (!(array->packed = malloc(array->count * array->bytes))) return 0;
    for (long row = 0; row < array->count; row++)
      memcpy(array->packed + row * array->bytes, array->rows[row], array->bytes);
  }
  return 1;
}

static void atlaslab_unpack(atlaslab_Rows *arrays, int count, int has_results) {
  for (atlaslab_Rows *array = arrays; array < arrays + count; array++) {
    if (has_results && array->is_written && !array->is_flat)
      for (long row = 0; row < array->count; row++)
        memcpy(array->rows[row], array->packed + row * array->bytes, array->bytes);
    free(array->packed);
  }
}
