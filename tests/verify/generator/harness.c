/* Runs each generated loop on many sizes, layouts and kinds of data, and prints
 * a hash of all that it wrote. With an argument, prints one hash a trial. */
#include "harness.h"

#include "../../exec/guarded.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { SLOTS = 48, SLOT_BYTES = 4 << 20, MARGIN = 64, OVERLAP_SPAN = 40 };
enum layout { AT_END, AT_START, ALIGNED, SKEWED, OVERLAPPING, LAYOUTS };
enum data { UNIFORM, RARE_EDGES, EDGES, SMALL, EXTREME, DATA_KINDS };

static const int type_bytes[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
static const int trip_counts[] = {
    0,  1,  2,  3,  4,  5,  7,  8,   9,   15,  16,  17,  23,  31,
    32, 33, 47, 63, 64, 65, 96, 129, 255, 256, 257, 300, 531, MOST_TRIPS};
static const int inner_counts[] = {0, 1, 2, 3,  3,  4,
                                   5, 8, 9, 16, 17, MOST_INNER_TRIPS};

/* Memory that was filled for the trial, and is hashed after it. */
struct region {
  enum type type;
  char *start, *end;
};

static char *slots[SLOTS];
static struct {
  enum layout layout;
  enum data data;
  struct region regions[SLOTS];
  int region_count;
  struct region *shared[F64 + 1];
} trial;
static uint32_t seed, hash;
static sigjmp_buf after_fault;

static uint32_t next(void) {
  seed ^= seed << 13;
  seed ^= seed >> 17;
  seed ^= seed << 5;
  return seed;
}

static uint32_t below(uint32_t limit) { return (uint64_t)next() * limit >> 32; }

static uint64_t next_wide(void) {
  uint64_t high = next();
  return high << 32 | next();
}

static int wants_edge(void) {
  return trial.data == EDGES || (trial.data == RARE_EDGES && below(150) == 0);
}

static uint64_t random_integer(int bits) {
  uint64_t sign = 1ull << (bits - 1);
  if (wants_edge()) {
    const uint64_t edges[] = {0, sign, sign, 1ull << below(bits)};
    uint64_t edge = edges[below(COUNT(edges))];
    return below(2) ? edge : edge + below(3) - 1;
  }
  if (trial.data == SMALL)
    return (int)below(12) - 3;
  if (trial.data ==
      EXTREME) { /* Each buffer repeats one limit, to overflow narrow sums. */
    const uint64_t limits[] = {-1, sign, sign - 1};
    return limits[(trial.region_count * trial.layout) % COUNT(limits)];
  }
  return next_wide();
}

static uint64_t random_float(int exponent_bits, int fraction_bits) {
  uint64_t ones = (1ull << fraction_bits) - 1, fraction = next_wide() & ones;
  uint32_t top = (1u << exponent_bits) - 1, bias = top / 2,
           exponent = bias - 6 + below(14);
  if (wants_edge()) { /* Zeros, denormals, infinities, NaNs and their
                         neighbours. */
    const uint32_t exponents[] = {0,        0,    0,         1,       2,
                                  bias / 2, bias, bias + 31, top - 1, top};
    const uint64_t fractions[] = {0, 0, 1, ones, fraction};
    exponent = exponents[below(COUNT(exponents))];
    fraction = fractions[below(COUNT(fractions))];
  } else if (trial.data ==
             SMALL) { /* Few values, so that some are equal or cancel. */
    exponent = bias + below(2);
    fraction &= ~(ones >> 1);
  } else if (trial.data ==
             EXTREME) { /* Products and differences of these underflow. */
    exponent = trial.layout % 2 ? bias / 2 - 4 + below(10) : 1 + below(3);
  }
  return ((uint64_t)below(2) << exponent_bits | exponent) << fraction_bits |
         fraction;
}

static uint64_t random_value(enum type type) {
  if (type == F32)
    return random_float(8, 23);
  return type == F64 ? random_float(11, 52)
                     : random_integer(8 * type_bytes[type]);
}

static void fill(enum type type, char *start, const char *end) {
  for (; start < end; start += type_bytes[type]) {
    uint64_t value = random_value(type);
    for (int byte = 0; byte < type_bytes[type]; byte++)
      start[byte] = (char)(value >> 8 * byte);
  }
}

const void *scalar(enum type type) {
  static uint64_t value;
  value = random_value(type);
  return &value;
}

void record(enum type type, const void *value) {
  const unsigned char *bytes = value;
  /* Which NaN a NaN is may differ. */
  if ((type == F32 && __builtin_isnan(*(const float *)value)) ||
      (type == F64 && __builtin_isnan(*(const double *)value)))
    bytes = (const unsigned char *)"not a number";
  for (int byte = 0; byte < type_bytes[type]; byte++) {
    hash = (hash ^ bytes[byte]) * 0x01000193u;
    hash ^= hash >> 15;
  }
}

/* Returns the number of elements, and the index of the lowest. */
static int measure(const struct extent *extent, int *lowest) {
  int highest = extent->last;
  *lowest = extent->first;
  for (size_t i = 0; i < COUNT(extent->dimensions); i++) {
    int reach = extent->dimensions[i].step * (extent->dimensions[i].count - 1);
    if (extent->dimensions[i].count <= 0)
      return 0;
    *(reach < 0 ? lowest : &highest) += reach;
  }
  return highest - *lowest + 1;
}

static struct region *add_region(enum type type, char *start, char *end) {
  if (trial.region_count + 1 == SLOTS)
    abort();
  struct region *region = &trial.regions[trial.region_count++];
  *region = (struct region){type, start, end};
  fill(type, start, end);
  return region;
}

void *own_buffer(enum type type, const struct extent *extent) {
  int lowest, size = type_bytes[type], bytes = size * measure(extent, &lowest);
  char *slot = slots[trial.region_count], *start = slot + MARGIN;
  if (trial.layout == AT_END)
    start = slot + SLOT_BYTES - bytes;
  else if (trial.layout == AT_START)
    start = slot;
  else if (trial.layout != ALIGNED)
    start += size * below(32);
  add_region(type, MAX(start - MARGIN, slot),
             MIN(start + bytes + MARGIN, slot + SLOT_BYTES));
  return start - size * lowest;
}

void *shared_buffer(enum type type, const struct extent *extent) {
  if (trial.layout != OVERLAPPING)
    return own_buffer(type, extent);
  int lowest, size = type_bytes[type], bytes = size * measure(extent, &lowest);
  if (!trial.shared[type])
    trial.shared[type] =
        add_region(type, slots[trial.region_count], slots[trial.region_count]);
  struct region *region = trial.shared[type];
  /* In place, close together, or sharing only the last element. */
  const int leads[] = {0, size * below(OVERLAP_SPAN), size * below(4),
                       MAX(region->end - region->start - size, 0)};
  char *start = region->start + leads[below(COUNT(leads))];
  fill(type, region->end, start + bytes);
  region->end = MAX(region->end, start + bytes);
  return start - size * lowest;
}

void use_global(enum type type, const struct extent *extent, void *array) {
  int lowest, count = measure(extent, &lowest);
  add_region(type, array, (char *)array + type_bytes[type] * (lowest + count));
}

static void run_trial(const struct loop *loop, int number, int verbose) {
  memset(&trial, 0, sizeof trial);
  int n = trip_counts[number % COUNT(trip_counts)],
      m = inner_counts[below(COUNT(inner_counts))];
  trial.layout = below(LAYOUTS);
  trial.data = below(DATA_KINDS);
  if (verbose)
    printf("n=%d m=%d layout=%d data=%d: ", n, m, trial.layout, trial.data);
  loop->run(n, m);
  for (struct region *region = trial.regions;
       region < trial.regions + trial.region_count; region++)
    for (char *value = region->start; value < region->end;
         value += type_bytes[region->type])
      record(region->type, value);
  if (verbose) {
    printf("%08x\n", hash);
    hash = 0;
  }
}

static void on_fault(int signal_number) {
  siglongjmp(after_fault, signal_number);
}

int main(int argc, char **argv) {
  (void)argv;
  for (int slot = 0; slot < SLOTS; slot++)
    slots[slot] = guarded_buffer(SLOT_BYTES, GUARDED_START);
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (size_t i = 0; i < COUNT(faults); i++)
    signal(faults[i], on_fault);

  for (const struct loop *volatile loop = loops; loop->name; loop++) {
    hash = seed = 0x811c9dc5u;
    for (const char *letter = loop->name; *letter; letter++)
      seed = (seed ^ *letter) * 0x01000193u | 1u << 31;
    int fault = sigsetjmp(after_fault, 1);
    for (size_t number = 0; !fault && number < 2 * COUNT(trip_counts); number++)
      run_trial(loop, number, argc > 1);
    if (fault)
      printf("%s faults: %s\n", loop->name, strsignal(fault));
    else
      printf("%s %08x\n", loop->name, hash);
  }
  return 0;
}
