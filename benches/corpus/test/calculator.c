/* Evaluates random formulas by recursive descent. */
#include "../../programs/workload.h"

enum { DEPTH = 10, ROUNDS = 12 };
static char formula[8 << DEPTH];
static const char *next;

static char *invent(char *out, int depth) {
  if (depth == 0 || (depth < 6 && next_random() >> 21 == 0)) {
    *out++ = (char)('0' + next_random() % 10);
    *out++ = (char)('0' + next_random() % 10);
    return out;
  }
  *out++ = '(';
  out = invent(out, depth - 1);
  *out++ = "+-*+"[next_random() >> 22];
  out = invent(out, depth - 1);
  *out++ = ')';
  return out;
}

static uint32_t sum(void);

static uint32_t factor(void) {
  uint32_t value = 0;
  if (*next == '(') {
    next++;
    value = sum();
    next++;
  }
  while (*next >= '0' && *next <= '9')
    value = value * 10 + (*next++ - '0');
  return value;
}

static uint32_t product(void) {
  uint32_t value = factor();
  while (*next == '*')
    next++, value *= factor();
  return value;
}

static uint32_t sum(void) {
  uint32_t value = product();
  while (*next == '+' || *next == '-')
    value += *next++ == '+' ? product() : -product();
  return value;
}

int main(void) {
  for (int round = 0; round < ROUNDS; round++) {
    *invent(formula, DEPTH) = 0;
    next = formula;
    uint32_t value = sum();
    hash_bytes(&value, sizeof value);
  }
  return print_hash();
}
