/* Escapes a text for JSON, capitalising its words on the way. */
#include "../../programs/workload.h"

enum { SIZE = 8 << 10, ROUNDS = 6 };
static char text[SIZE], escaped[2 * SIZE];

int escape(char *out, const char *in, int size) {
  int used = 0, starts_word = 1;
  for (int i = 0; i < size; i++) {
    char c = in[i];
    switch (c) {
    case '\n':
      out[used++] = '\\';
      out[used++] = 'n';
      break;
    case '"':
    case '\\':
      out[used++] = '\\';
      out[used++] = c;
      break;
    default:
      out[used++] = (char)(starts_word && c >= 'a' && c <= 'z' ? c - 32 : c);
    }
    starts_word = c <= ' ';
  }
  return used;
}

int main(void) {
  make_text(text, SIZE);
  for (int round = 0; round < ROUNDS; round++) {
    text[next_random() % SIZE] = '"';
    hash_bytes(escaped, escape(escaped, text, SIZE - round));
  }
  return print_hash();
}
