// A remainder whose quotient seems to be 0 or 1 begins with a subtraction.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-divide 2>&1 | sort -t: -k2n -s \
// RUN:   | FileCheck %s --implicit-check-not='subtracts once'

struct queue {
  unsigned head, size;
};

// CHECK: :[[@LINE+1]]:{{.*}} subtracts once
void advance(struct queue *q) { q->head = (q->head + 1) % q->size; }

void outline(void (*draw)(int, int), int n) {
  for (int i = 0; i < n; i++)
    // CHECK: :[[@LINE+1]]:{{.*}} subtracts once
    draw(i, (i + 3) % n);
}

void of_data(unsigned *values, unsigned modulus, int n) {
  for (int i = 0; i < n; i++)
    values[i] = (values[i] + 1) % modulus;
}

void many_turns(void (*visit)(int), int n, int turns) {
  for (int i = 0; i < n * turns; i++)
    visit(i % n);
}
