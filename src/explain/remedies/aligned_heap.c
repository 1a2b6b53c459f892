// Linked with --wrap, it aligns the heap's blocks for NEON in a trial. C++ may
// compile it too.
#include <malloc.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

void *__wrap_malloc(size_t bytes) { return memalign(16, bytes); }

void *__wrap_calloc(size_t count, size_t size) {
  size_t bytes;
  void *block =
      __builtin_mul_overflow(count, size, &bytes) ? NULL : memalign(16, bytes);
  return block ? memset(block, 0, bytes) : NULL;
}

#ifdef __cplusplus
}
#endif
