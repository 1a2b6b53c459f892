/* Runs each generated loop on many sizes, layouts and kinds of data, and prints
 * a hash of all that it wrote, one for each float mode that it ran in. With an
 * argument, prints one hash a trial. */
#include "harness.h"

#include "../../exec/guarded.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { SLOTS = 48, SLOT_BYTES = 4 << 20, MARGIN = 64, OVERLAP_SPAN = 40 };
enum layout { AT_END, AT_START, ALIGNED, SKEWED, OVERLAPPING, LAYOUTS };
enum data { UNIFORM, RARE_EDGES, EDGES, SMALL, EXTREME, DATA_KINDS, LARGE };
enum mode { NEAREST, UPWARD, DOWNWARD, TO_ZERO, FLUSHING, MODES };
enum special { NOTHING, DENORMAL, TINY, NOT_A_NUMBER, INFINITE, SPECIALS };
enum { FPSCR_MODE_SHIFT = 22, FPSCR_MODE_MASK = 0xf << FPSCR_MODE_SHIFT };
enum { LONGEST_SWEEP = 48, SHORTEST_SWEEP = 6, MOST_SWEPT = 3 };
enum { CPU_SECONDS_A_LOOP = 20 };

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

/* What a trial is to be. A source is a buffer of floats, or a single one. */
struct plan {
  int n, m;
  enum data data;
  enum mode mode;
  enum special special;
  int source, position;
};

static char *slots[SLOTS];
static const struct loop *loop;
static int is_verbose;
static struct {
  struct plan plan;
  enum layout layout;
  int source_count, source_length;
  struct region regions[SLOTS];
  int region_count;
  struct region *shared[F64 + 1];
} trial;
static uint32_t seed, hashes[MODES];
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
  return trial.plan.data == EDGES ||
         (trial.plan.data == RARE_EDGES && below(150) == 0);
}

static uint64_t random_integer(int bits) {
  uint64_t sign = 1ull << (bits - 1);
  if (wants_edge()) {
    const uint64_t edges[] = {0, sign, sign, 1ull << below(bits)};
    uint64_t edge = edges[below(COUNT(edges))];
    return below(2) ? edge : edge + below(3) - 1;
  }
  if (trial.plan.data == SMALL)
    return (int)below(12) - 3;
  if (trial.plan.data ==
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
  } else if (trial.plan.data ==
             SMALL) { /* Few values, so that some are equal or cancel. */
    exponent = bias + below(2);
    fraction &= ~(ones >> 1);
  } else if (trial.plan.data ==
             EXTREME) { /* Products and differences of these underflow. */
    exponent = trial.layout % 2 ? bias / 2 - 4 + below(10) : 1 + below(3);
  } else if (trial.plan.data == LARGE) { /* These keep a tiny factor normal. */
    exponent += 16;
  }
  /* What fminf makes of a signalling NaN is not defined. */
  if (loop->zeros_are_alike && exponent == top && fraction)
    fraction |= ones ^ ones >> 1;
  return ((uint64_t)below(2) << exponent_bits | exponent) << fraction_bits |
         fraction;
}

static uint64_t random_value(enum type type) {
  if (type == F32)
    return random_float(8, 23);
  return type == F64 ? random_float(11, 52)
                     : random_integer(8 * type_bytes[type]);
}

static void put(enum type type, char *place, uint64_t value) {
  switch (type_bytes[type]) {
  case 1:
    *place = (char)value;
    break;
  case 2:
    memcpy(place, &value, 2);
    break;
  case 4:
    memcpy(place, &value, 4);
    break;
  default:
    memcpy(place, &value, 8);
  }
}

static void fill(enum type type, char *start, const char *end) {
  for (; start < end; start += type_bytes[type])
    put(type, start, random_value(type));
}

static uint64_t special_float(int exponent_bits, int fraction_bits) {
  uint64_t top = (1u << exponent_bits) - 1, quiet = 1ull << (fraction_bits - 1);
  uint64_t sign = (uint64_t)below(2) << (exponent_bits + fraction_bits);
  uint64_t fraction = next_wide() & (2 * quiet - 1);
  /* Either its square underflows, or its product with a fraction does. */
  uint64_t tiny = below(2) ? top / 4 - below(3) : 1;
  switch (trial.plan.special) {
  case DENORMAL:
    return sign | fraction | 1;
  case TINY:
    return sign | tiny << fraction_bits | fraction;
  default:
    return sign | top << fraction_bits |
           (trial.plan.special == INFINITE ? 0 : quiet);
  }
}

/* Puts the trial's special value in, if these are the floats that get it. */
static void plant(enum type type, char *start, int count) {
  if (type < F32 || trial.source_count++ != trial.plan.source)
    return;
  trial.source_length = count;
  if (trial.plan.special != NOTHING && count > 0)
    put(type, start + type_bytes[type] * (trial.plan.position % count),
        type == F32 ? special_float(8, 23) : special_float(11, 52));
}

const void *scalar(enum type type) {
  static uint64_t value;
  value = random_value(type);
  plant(type, (char *)&value, 1);
  return &value;
}

int random_below(int limit) { return (int)below(limit); }

void clear_some(enum type type, void *array, int count) {
  const uint32_t percents[] = {0, 2, 20, 50, 50, 80, 98, 100};
  const uint32_t run_lengths[] = {1, 1, 6, 40};
  uint32_t percent = percents[below(COUNT(percents))];
  uint32_t run_length = run_lengths[below(COUNT(run_lengths))];
  for (int i = 0, clears = 0; i < count; i++) {
    if (i == 0 || below(run_length) == 0)
      clears = below(100) < percent;
    if (clears)
      put(type, (char *)array + type_bytes[type] * i, 0);
  }
}

static uint32_t mixed(uint32_t hash, uint32_t word) {
  hash = (hash ^ word) * 0x01000193u;
  return hash ^ hash >> 15;
}

/* The same bits for floats that may stand for each other, such as all NaNs. */
static uint64_t canonical(uint64_t bits, int exponent_bits, int fraction_bits) {
  uint64_t sign = 1ull << (exponent_bits + fraction_bits);
  uint64_t least_normal = 1ull << fraction_bits, magnitude = bits & ~sign;
  if (magnitude > sign - least_normal)
    return -1;
  int is_zero = magnitude < (trial.plan.mode == FLUSHING ? least_normal : 1);
  return loop->zeros_are_alike && is_zero ? 0 : bits;
}

static void record_all(enum type type, const char *start, const char *end) {
  uint32_t hash = hashes[trial.plan.mode], word;
  for (uint64_t wide; type == F64 && start < end; start += sizeof wide) {
    memcpy(&wide, start, sizeof wide);
    wide = canonical(wide, 11, 52);
    hash = mixed(mixed(hash, wide), wide >> 32);
  }
  for (; start + sizeof word <= end; start += sizeof word) {
    memcpy(&word, start, sizeof word);
    hash = mixed(hash, type == F32 ? canonical(word, 8, 23) : word);
  }
  for (; start < end; start++)
    hash = mixed(hash, *start);
  hashes[trial.plan.mode] = hash;
}

void record(enum type type, const void *value) {
  record_all(type, value, (const char *)value + type_bytes[type]);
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
  plant(type, start, bytes / size);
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
  plant(type, start, bytes / size);
  return start - size * lowest;
}

void use_global(enum type type, const struct extent *extent, void *array) {
  int lowest, count = measure(extent, &lowest);
  add_region(type, array, (char *)array + type_bytes[type] * (lowest + count));
}

static void run_trial(struct plan plan) {
  trial.plan = plan;
  trial.layout = below(LAYOUTS);
  trial.region_count = trial.source_count = 0;
  memset(trial.shared, 0, sizeof trial.shared);
  if (is_verbose)
    printf("n=%d m=%d layout=%d data=%d mode=%d special=%d at %d[%d]: ", plan.n,
           plan.m, trial.layout, plan.data, plan.mode, plan.special,
           plan.source, plan.position);
  __builtin_arm_set_fpscr(plan.mode << FPSCR_MODE_SHIFT);
  loop->run(plan.n, plan.m);
  uint32_t mode_afterwards = __builtin_arm_get_fpscr() & FPSCR_MODE_MASK;
  record(U32, &mode_afterwards);
  for (struct region *region = trial.regions;
       region < trial.regions + trial.region_count; region++)
    record_all(region->type, region->start, region->end);
  if (is_verbose) {
    printf("%08x\n", hashes[plan.mode]);
    hashes[plan.mode] = 0;
  }
}

static struct plan random_plan(int n, enum mode mode) {
  /* Loops with a limit do more in an iteration. */
  int choices = COUNT(inner_counts) - (loop->most_trips ? 3 : 0);
  int m = inner_counts[below(choices)];
  return (struct plan){.n = n, .m = m, .data = below(DATA_KINDS), .mode = mode};
}

/* Moves one special value through one source, among ordinary values. */
static void sweep(enum special special, enum mode mode, int source) {
  struct plan plan = {.n = MIN(17 + (int)below(16), loop->most_trips),
                      .m = 2 + below(2),
                      .data = below(2) ? UNIFORM : LARGE,
                      .mode = mode,
                      .special = special,
                      .source = source};
  run_trial(plan);
  int length = trial.source_length;
  int first = below(MAX(length - LONGEST_SWEEP, 0) + 1);
  for (int step = 1; step < MIN(MAX(length, SHORTEST_SWEEP), LONGEST_SWEEP);
       step++) {
    plan.position = first + step;
    if (step >= length)
      plan.n = MIN(4 + (int)below(32), loop->most_trips);
    run_trial(plan);
  }
}

static void run_in_every_mode(void) {
  int most = loop->most_trips;
  /* Short ones, about every third count, and one that takes several strips. */
  for (int n = 0; n <= MIN(most, 70); n += n < 4 ? 1 : 1 + below(n / 2 + 2))
    run_trial(random_plan(n, NEAREST));
  run_trial(random_plan(most - below(most / 4), NEAREST));
  if (trial.source_count == 0)
    return;
  run_trial((struct plan){.n = most - below(most / 2), .m = 3});
  for (enum mode mode = UPWARD; mode < MODES; mode++) {
    struct plan plan = random_plan(MIN(16 + (int)below(32), most), mode);
    run_trial(plan);
    plan.data = SMALL;
    run_trial(plan);
  }
  int sources = trial.source_count;
  for (enum special special = DENORMAL; special < SPECIALS; special++)
    for (int k = 0, first = below(sources); k < MIN(sources, MOST_SWEPT); k++)
      sweep(special, NEAREST, (first + k) % sources);
  for (enum mode mode = UPWARD; mode < MODES; mode++) {
    enum special special = DENORMAL + below(SPECIALS - DENORMAL);
    sweep(special, mode, below(sources));
  }
}

static void run_at_every_count(void) {
  for (size_t number = 0; number < 2 * COUNT(trip_counts); number++)
    run_trial(random_plan(trip_counts[number % COUNT(trip_counts)], NEAREST));
}

static void on_fault(int signal_number) {
  siglongjmp(after_fault, signal_number);
}

int main(int argc, char **argv) {
  (void)argv;
  is_verbose = argc > 1;
  for (int slot = 0; slot < SLOTS; slot++)
    slots[slot] = guarded_buffer(SLOT_BYTES, GUARDED_START);
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGVTALRM};
  for (size_t i = 0; i < COUNT(faults); i++)
    signal(faults[i], on_fault);

  for (loop = loops; loop->name; loop++) {
    memset(hashes, 0, sizeof hashes);
    seed = 0x811c9dc5u;
    for (const char *letter = loop->name; *letter; letter++)
      seed = (seed ^ *letter) * 0x01000193u | 1u << 31;
    const struct itimerval limit = {.it_value.tv_sec = CPU_SECONDS_A_LOOP};
    setitimer(ITIMER_VIRTUAL, &limit, NULL);
    int fault = sigsetjmp(after_fault, 1);
    if (fault) {
      printf("%s faults: %s\n", loop->name, strsignal(fault));
      continue;
    }
    (loop->most_trips ? run_in_every_mode : run_at_every_count)();
    printf("%s", loop->name);
    for (enum mode mode = NEAREST; mode < MODES; mode++)
      printf(" %08x", hashes[mode]);
    printf("\n");
  }
  return 0;
}
