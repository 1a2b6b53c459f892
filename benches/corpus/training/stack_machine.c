/* Interprets a bytecode loop that sums the steps of Collatz sequences. */
#include "../../programs/workload.h"

enum {
  PUSH,
  LOAD,
  STORE,
  ADD,
  MULTIPLY,
  HALVE,
  ODD,
  BELOW,
  JUMP,
  JUMP_IF,
  HALT
};
enum { VALUE, STEPS, VARIABLES };
enum { LAST_START = 150 };

int interpret(const uint8_t *code, int *variables) {
  int stack[8], *top = stack;
  for (const uint8_t *next = code;;)
    switch (*next++) {
    case PUSH:
      *top++ = *next++;
      break;
    case LOAD:
      *top++ = variables[*next++];
      break;
    case STORE:
      variables[*next++] = *--top;
      break;
    case ADD:
      top--, top[-1] += *top;
      break;
    case MULTIPLY:
      top--, top[-1] *= *top;
      break;
    case HALVE:
      top[-1] >>= 1;
      break;
    case ODD:
      top[-1] &= 1;
      break;
    case BELOW:
      top--, top[-1] = top[-1] < *top;
      break;
    case JUMP:
      next = code + *next;
      break;
    case JUMP_IF:
      next = *--top ? code + *next : next + 1;
      break;
    default:
      return variables[STEPS];
    }
}

// clang-format off
static const uint8_t collatz[] = {
    /*  0 */ LOAD, VALUE, PUSH, 2, BELOW, JUMP_IF, 36,
    /*  7 */ LOAD, STEPS, PUSH, 1, ADD, STORE, STEPS,
    /* 14 */ LOAD, VALUE, LOAD, VALUE, ODD, JUMP_IF, 26,
    /* 21 */ HALVE, STORE, VALUE, JUMP, 0,
    /* 26 */ PUSH, 3, MULTIPLY, PUSH, 1, ADD, STORE, VALUE, JUMP, 0,
    /* 36 */ HALT};
// clang-format on

int main(void) {
  int variables[VARIABLES] = {0};
  for (int start = 1; start <= LAST_START; start++) {
    variables[VALUE] = start;
    interpret(collatz, variables);
  }
  hash_bytes(variables, sizeof variables);
  return print_hash();
}
