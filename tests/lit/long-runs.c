// RUN: %clang -O3 -g -S %s -o - | FileCheck %s
// RUN: %clang -O3 -S -mcpu=cortex-a9 -mthumb %s -o - | FileCheck %s

// CHECK-LABEL: masked:
// CHECK-NOT: {{push|sub.* sp}}
// CHECK: b{{.*}}masked.long
// CHECK-NOT: {{push|sub.* sp}}
// CHECK-LABEL: masked.long:
// CHECK: push
// CHECK: vld1
void masked(unsigned char *pixels, int n, unsigned char limit) {
  for (int i = 0; i < n; i++)
    if (pixels[i] < limit)
      pixels[i] = 0;
}

// The count would be taken twice.
// CHECK-LABEL: counted:
// CHECK-NOT: counted.long
// CHECK: vld1
// CHECK-NOT: counted.long
int calls;
void counted(unsigned char *pixels, int n, unsigned char limit) {
  calls++;
  for (int i = 0; i < n; i++)
    if (pixels[i] < limit)
      pixels[i] = 0;
}

// CHECK-LABEL: measured:
// CHECK: bl{{.*}}strlen
// CHECK-NOT: bl{{.*}}strlen
void measured(unsigned char *pixels, const char *text, unsigned char limit) {
  const int n = __builtin_strlen(text);
  for (int i = 0; i < n; i++)
    if (pixels[i] < limit)
      pixels[i] = 0;
}
