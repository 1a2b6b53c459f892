/* Advances a line and column position over a piece of text. */
#include "bench.h"

typedef struct {
  uint32_t line, column;
} Position;

__attribute__((noinline)) void kernel(Position *position, const char *text,
                                      int length) {
  int lines = 0, last_newline = -1;
  for (int i = 0; i < length; i++) {
    if (text[i] == '\n') {
      lines++;
      last_newline = i;
    }
  }
  position->line += lines;
  if (last_newline >= 0)
    position->column = 0;
  position->column += length - last_newline - 1;
}

int main(int argc, char **argv) {
  int n = bench_start(argc, argv);
  char *text = RANDOM(char, n);
  for (int i = 0; i < n; i++)
    text[i] = (char)(random_between(0, 39) ? random_between(' ', '~') : '\n');
  Position position = {1, 0};
  while (bench_repeat())
    kernel(&position, text, n);
  CHECKSUM(&position, 1);
  return bench_finish();
}
