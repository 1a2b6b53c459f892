// Debug information gives these loops metadata, which must not change a price.
// RUN: %clang -O2 -std=c99 -fno-vectorize -c %s -o %t.o
// RUN: %clang -O2 -std=c99 -fno-vectorize -c %s -o %t.g.o -g
// RUN: llvm-objcopy -O binary -j .text %t.o %t.text
// RUN: llvm-objcopy -O binary -j .text %t.g.o %t.g.text
// RUN: cmp %t.text %t.g.text

unsigned keep_odd(const unsigned *in, unsigned *out, int n) {
  unsigned hash = 0;
  for (int i = 0; i < n; i++) {
    hash = hash * in[i] + 1;
    if (in[i] & 1)
      out[i] = hash;
  }
  return hash;
}

// The version for large data leaves one round, which unrolling deletes.
unsigned fold(const unsigned char *in) {
  unsigned hash = 0;
  for (int i = 0; i < 1000004; i++)
    hash = hash >> 1 ^ in[i];
  return hash;
}
