/* Included before a benchmark kernel, this runs its `main` at sizes around
 * each vector width: ending at an unmapped page, starting after one, and
 * misaligned. */
#include "../exec/guarded.h"

#include <stdio.h>

static enum guarded_side harness_side;

#define BENCH_ALLOCATE(bytes) guarded_buffer(bytes, harness_side)
#define BENCH_RELEASE(block) ((void)(block))

int kernel_main(int argc, char **argv);

__attribute__((optnone)) int main(void) {
  static const char *const sizes[] = {
      "0",  "1",   "2",   "3",   "4",   "5",    "7",   "8",  "9",
      "15", "16",  "17",  "24",  "31",  "32",   "33",  "63", "64",
      "65", "127", "128", "129", "257", "1031", "4099"};
  static const char *const skews[] = {"0", "0", "1", "3"};
  for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++)
    for (size_t skew = 0; skew < sizeof skews / sizeof *skews; skew++) {
      const char *arguments[] = {"kernel", sizes[size], "2", skews[skew], NULL};
      harness_side = skew == 0 ? GUARDED_END : GUARDED_START;
      printf("size %s, layout %zu: ", sizes[size], skew);
      kernel_main(4, (char **)arguments);
    }
  return 0;
}

#define main kernel_main
