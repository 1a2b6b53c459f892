/* Loops whose state lives in a struct, with buffers that overlap that struct at
 * every distance. */
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))

/* No store changes `out` in these tests: the buffers end before it. */
struct state {
  uint8_t count, gain, length, spare;
  uint32_t sum;
  uint8_t *out;
};

APART void scale(struct state *s, const uint8_t *in, int n) {
  for (int i = 0; i < s->count; i++)
    s->out[i] = in[i] * s->gain % (n + 1);
}

APART void accumulate(struct state *s, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++)
    s->sum = s->sum * 3 + in[i];
}

APART void append(struct state *s, const uint8_t *in, int n) {
  while (n--)
    *s->out++ = *in++ ^ s->gain;
}

APART void keep_odd(struct state *s, const uint8_t *in, int n) {
  uint8_t *out = s->out;
  for (int i = 0; i < n; i++) {
    s->sum += in[i];
    if (s->sum & 1)
      *out++ = in[i];
  }
}

APART void backwards(struct state *s, const uint8_t *in, int n) {
  uint8_t *out = s->out;
  while (n--) {
    out[n] = in[n] + s->gain;
    if (s->spare == in[n])
      s->spare += 3;
  }
}

APART void histogram(struct state *s, const uint8_t *in, int n) {
  uint8_t *out = s->out;
  for (int i = 0; i < n && in[i] != 0xff; i++)
    if (n > 15)
      out[in[i] & 15] += s->gain;
}

enum { ROOM = 64 };

static struct {
  uint8_t before[ROOM];
  struct state state;
} arena;

__attribute__((optnone)) int main(void) {
  void (*const loops[])(struct state *, const uint8_t *, int) = {
      scale, accumulate, append, keep_odd, backwards, histogram};
  const int sizes[] = {0, 1, 2, 16, 17, 40};
  const int end = ROOM + 8;
  uint8_t *bytes = (uint8_t *)&arena;
  uint32_t hash = 1;
  for (size_t which = 0; which < sizeof loops / sizeof *loops; which++) {
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++) {
      int n = sizes[size];
      for (int trial = 0; trial < 12 * 12; trial++) {
        for (int i = 0; i < end; i++)
          bytes[i] = (hash + i) * 0x9e3779b1u >> 24;
        uint8_t *out = bytes + end - n - trial % 12;
        arena.state.out = out;
        arena.state.count = n;
        loops[which](&arena.state, bytes + end - n - trial / 12, n);
        hash += arena.state.out - out;
        for (int i = 0; i < end; i++)
          hash = hash * 31 + bytes[i];
      }
      printf("loop %zu, size %d: %08x\n", which, n, hash);
    }
  }
}
