// RUN: %clang -O2 -S %s -o - | FileCheck %s

// CHECK-LABEL: {{^}}nearest:
// CHECK-NOT: uxth
// CHECK: .Lfunc_end
short nearest(const short *book, int (*distance)(const short *)) {
  short best = 0;
  int least = 1 << 30;
  for (short i = 0; i < 256; i++, book += 4) {
    int d = distance(book);
    if (d < least)
      least = d, best = i;
  }
  return best;
}
