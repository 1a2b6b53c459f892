// RUN: %clang -O2 -S %s -o - | FileCheck %s

// CHECK-LABEL: two_arrays:
// CHECK: pld
int two_arrays(const char *keys, const unsigned short *next, unsigned at) {
  do {
    if (keys[at] == 0)
      return at;
  } while ((at = next[at & 0x7fff]) != 0);
  return -1;
}

struct node {
  int key, next;
};

// CHECK-LABEL: one_array:
// CHECK-NOT: pld
int one_array(const struct node *nodes, int at) {
  do {
    if (nodes[at].key == 0)
      return at;
  } while ((at = nodes[at].next) != 0);
  return -1;
}
