// What a linker and the C library's start-up code do for a program.
#include <stdio.h>
#include <stdlib.h>

#define SAY(name, when)                                                        \
  __attribute__((when)) static void name(void) { puts(#name); }

SAY(plain_constructor, constructor)
SAY(late_constructor, constructor(2000))
SAY(early_constructor, constructor(101))
SAY(plain_destructor, destructor)
SAY(late_destructor, destructor(101))
SAY(early_destructor, destructor(2000))
SAY(first_registered, used)
SAY(second_registered, used)

SAY(before_constructors, used)
__attribute__((used, section(".preinit_array"))) static void (*earliest)(void) =
    before_constructors;

__asm__(
    ".pushsection .rodata; .p2align 2; from_assembly: .long 77; .popsection");
extern const int from_assembly;

// ARM converts these with functions that only the static libgcc has.
volatile _Float16 half = 1.5;

int counter = 3;
int bump(void) { return ++counter; }
extern int same_counter __attribute__((alias("counter")));
int same_bump(void) __attribute__((alias("bump")));

__attribute__((weak)) int replaceable(void) { return 11; }
__attribute__((weak)) int absent_function(void);
__attribute__((weak)) extern int absent_variable;

__attribute__((used, section("entries"))) static int one = 100, other = 20;
extern int __start_entries[], __stop_entries[];

static double scale(double value, int by) { return value * by; }
static void *choose(void) { return scale; }
double chosen(double value, int by) __attribute__((ifunc("choose")));
double (*volatile to_chosen)(double, int) = chosen;

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
int cloned(int value) {
  return value + counter;
}

int main(void) {
  atexit(first_registered);
  atexit(second_registered);
  double total = 0;
  for (int i = 0; i < 30; i++) {
    total += same_bump() + replaceable() + cloned(i) + from_assembly + half++;
    total += chosen(0.5, i) + to_chosen(1.5, i);
    total += absent_function ? absent_function() : &absent_variable == NULL;
    for (int *entry = __start_entries; entry < __stop_entries; entry++)
      total += *entry;
  }
  printf("%g %d %d\n", total, same_counter, to_chosen == chosen);
  return 42;
}
