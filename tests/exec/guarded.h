/* Buffers that touch an unmapped page, so that a stray access faults. */
#ifndef GUARDED_H
#define GUARDED_H

#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { GUARDED_PAGE = 4096 };

enum guarded_side { GUARDED_END, GUARDED_START };

/* Returns `bytes` bytes with an unmapped page right at one side. They are never
 * freed. */
static inline void *guarded_buffer(size_t bytes, enum guarded_side side) {
  size_t usable = (bytes + GUARDED_PAGE - 1) / GUARDED_PAGE * GUARDED_PAGE;
  char *pages = (char *)mmap(NULL, usable + 2 * GUARDED_PAGE, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED ||
      mprotect(pages + GUARDED_PAGE, usable, PROT_READ | PROT_WRITE))
    abort();
  return pages + GUARDED_PAGE + (side == GUARDED_END ? usable - bytes : 0);
}

#endif
