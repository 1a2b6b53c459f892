// RUN: %clang -O2 -S %s -o /dev/null -Rpass=cortune-promote \
// RUN:   -Rpass-missed=cortune-promote 2>&1 | FileCheck %s
// RUN: %stock-clang -O1 -S -emit-llvm %s -o - \
// RUN:   | %opt -S -passes=cortune-promote | FileCheck %s --check-prefix=IR

struct state {
  unsigned char *out;
  int count;
  unsigned sum;
};

// CHECK: promote.c:[[#@LINE+2]]:{{.*}} keeps its state in registers
void bound_in_struct(struct state *s, const unsigned char *in) {
  for (int i = 0; i < s->count; i++)
    s->out[i] = ~in[i];
}

// IR-LABEL: @accumulator
// IR: {{^}}.split.split.copy:
// IR-NOT: store
// IR: load i8
// IR-NOT: store
// IR: br i1
// CHECK: promote.c:[[#@LINE+2]]:{{.*}} keeps its state in registers
void accumulator(struct state *s, const unsigned char *in, int n) {
  for (int i = 0; i < n; i++)
    s->sum = s->sum * 3 + in[i];
}

// IR-LABEL: @scattered
// IR-NOT: .copy
// CHECK: promote.c:[[#@LINE+2]]:{{.*}} has no known range
void scattered(struct state *s, unsigned char **to, int n) {
  for (int i = 0; i < n; i++)
    *to[i] = s->sum;
}
