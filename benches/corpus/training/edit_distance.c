/* Finds the edit distances between pieces of text. */
#include "../../programs/workload.h"

enum { PIECE = 90, PIECES = 9 };
static char text[PIECE * PIECES];

static int least(int a, int b) { return a < b ? a : b; }

int distance(const char *a, int a_size, const char *b, int b_size) {
  int row[PIECE + 1];
  for (int j = 0; j <= b_size; j++)
    row[j] = j;
  for (int i = 1; i <= a_size; i++) {
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= b_size; j++) {
      int changed = diagonal + (a[i - 1] != b[j - 1]);
      diagonal = row[j];
      row[j] = least(changed, least(row[j], row[j - 1]) + 1);
    }
  }
  return row[b_size];
}

int main(void) {
  make_text(text, sizeof text);
  for (int i = 1; i < PIECES; i++) {
    int edits =
        distance(text, PIECE - i, text + i * PIECE, PIECE - next_random() % 9);
    hash_bytes(&edits, sizeof edits);
  }
  return print_hash();
}
