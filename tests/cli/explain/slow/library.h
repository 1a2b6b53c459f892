#ifndef LIBRARY_H
#define LIBRARY_H

#if defined(__ARM_FEATURE_DSP) && __ARM_FEATURE_DSP == 1
#define LIBRARY_DSP
#endif

#ifdef LIBRARY_DSP
static inline int product(short a, short b) {
  int result;
  __asm__ volatile("smulbb %0, %1, %2\n nop" : "=r"(result) : "r"(a), "r"(b) : "memory");
  return result;
}
#else
static inline int product(short a, short b) { return a * b; }
#endif

#endif
