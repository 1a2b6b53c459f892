/* The main function of a program that holds measured cases.
 *
 *   PROGRAM            lists "name units-per-call"
 *   PROGRAM NAME REPS  prepares the case, then calls it REPS times
 *
 * Define CASES as a list of CASE(name, units, preparation, call) before
 * including this.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE(name, units, preparation, call)                                   \
  static void prepare_##name(void) { preparation; }                            \
  static void call_##name(void) { call; }
CASES
#undef CASE

#define CASE(name, units, preparation, call)                                   \
  {#name, units, prepare_##name, call_##name},
static const struct {
  const char *name;
  int units;
  void (*prepare)(void);
  void (*call)(void);
} cases[] = {CASES};

int main(int argc, char **argv) {
  for (unsigned c = 0; c < sizeof cases / sizeof *cases; c++) {
    if (argc < 3) {
      printf("%s %d\n", cases[c].name, cases[c].units);
    } else if (strcmp(cases[c].name, argv[1]) == 0) {
      prepare_all();
      cases[c].prepare();
      for (int reps = atoi(argv[2]); reps > 0; reps--)
        cases[c].call();
      return 0;
    }
  }
  return argc < 3 ? 0 : 2;
}
