/* Counts the words of a text in an open hash table. */
#include "../../programs/workload.h"

enum { SIZE = 24 << 10, SLOTS = 4096 };
static char text[SIZE + 1];
static struct {
  int start, length, count;
} table[SLOTS];

static int is_same(const char *a, const char *b, int length) {
  while (length && *a == *b)
    a++, b++, length--;
  return length == 0;
}

static void count_word(int start, int length) {
  uint32_t slot = 5381;
  for (int i = 0; i < length; i++)
    slot = slot * 33 + (uint8_t)text[start + i];
  for (slot %= SLOTS; table[slot].count; slot = (slot + 1) % SLOTS)
    if (table[slot].length == length &&
        is_same(text + table[slot].start, text + start, length))
      break;
  table[slot].start = start;
  table[slot].length = length;
  table[slot].count++;
}

int main(void) {
  make_text(text, SIZE);
  for (int start = 0, end = 0; end <= SIZE; end++)
    if (text[end] < 'a') {
      count_word(start, end - start);
      start = end + 1;
    }
  hash_bytes(table, sizeof table);
  return print_hash();
}
