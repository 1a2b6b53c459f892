// Each function is slow for one reason. Its TRY line has words of the advice
// that it must get, and with -DFOLLOWED it takes that advice.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CASE __attribute__((noinline)) void
#ifdef FOLLOWED
#define EITHER(before, after) after
#else
#define EITHER(before, after) before
#endif
#define RESTRICT EITHER(, restrict)
enum { N = 1024, SIDE = 256 };

// TRY: doubles: use `float` throughout
CASE doubles(float *restrict out, const float *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * EITHER(0.3, 0.3f);
}

// TRY: conditional_store: Store on every path
CASE conditional_store(int *RESTRICT out, const int *in, int n) {
  for (int i = 0; i < n; i++)
    EITHER(if (in[i] > 3) out[i] = 3 * in[i], out[i] = in[i] > 3 ? 3 * in[i] : out[i]);
}

// TRY: conditional_load: Load into a local variable
CASE conditional_load(int *restrict out, const int *in, const int *other, int n) {
  for (int i = 0; i < n; i++) {
    EITHER(, int loaded = other[i * (n / N)]);
    out[i] = in[i] > 3 ? EITHER(other[i * (n / N)], loaded) : 0;
  }
}

struct Writer { unsigned char *marks; int count; };
// TRY: in_memory: work on a local variable
CASE in_memory(struct Writer *w, const int *in, int n) {
  EITHER(, int count = w->count; unsigned char *marks = w->marks);
  for (int i = 0; i < n; i++)
    EITHER(w->marks[in[i]] = w->count++, marks[in[i]] = count++);
  EITHER(, w->count = count);
}

// TRY: overlap: through `restrict`
CASE overlap(int *RESTRICT a, int *RESTRICT b, int *RESTRICT c, int *RESTRICT d,
             int *RESTRICT e, int *RESTRICT f, int *RESTRICT g, int *RESTRICT j,
             int *RESTRICT k, int *RESTRICT h, int n) {
  for (int i = 0; i < n; i++) {
    a[i] += h[i], b[i] += h[i], c[i] += h[i], d[i] += h[i];
    e[i] += h[i], f[i] += h[i], g[i] += h[i], j[i] += h[i], k[i] += h[i];
  }
}

volatile int gain = 3;
// TRY: volatiles: once, before the loop
CASE volatiles(int *restrict out, const int *in, int n) {
  EITHER(, int now = gain);
  for (int i = 0; i < n; i++)
    out[i] = in[i] + EITHER(gain, now);
}

// TRY: length: Take the length once
CASE length(char *text) {
  EITHER(, size_t n = strlen(text));
  for (size_t i = 0; i < EITHER(strlen(text), n); i++)
    text[i] ^= 1;
}

// TRY: bound: Compute the bound once
CASE bound(int *out, const int *limit, int n) {
  EITHER(, int end = limit[0] + limit[1]);
  for (int i = 0; i * n < EITHER(limit[0] + limit[1], end); i++)
    out[i] = i;
}

// TRY: search: count up to that
CASE search(char *restrict out, const char *in, int n) {
  for (int i = 0; EITHER(i * i < n * n, i < n); i++)
    out[i] = in[i] + 1;
}

// TRY: early_exit: in a flag
CASE early_exit(int *restrict out, const int *in, int n) {
  EITHER(, int bad = 0);
  for (int i = 0; i < n; i++) {
    EITHER(if (i * i == 3 * n) abort(), bad |= i * i == 3 * n);
    out[i] = 5 * in[i];
  }
  EITHER(, if (bad) abort());
}

EITHER(__attribute__((weak)), static inline) int twice(int x) { return 2 * x; }
// TRY: call: let it be inlined
CASE call(int *restrict out, const int *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = twice(in[i]);
}

// TRY: recurrence: independent channels
CASE recurrence(int *restrict out, const int *in, int n) {
  int left = 0, right = 0;
  for (int i = 0; i < n / 2; i++) {
    out[i] = left = left * left >> 3 ^ in[i];
    EITHER(} for (int i = 0; i < n / 2; i++) {, )
    out[i + N / 2] = right = right * right >> 3 ^ in[i];
  }
}

#define STEP(x) x = __builtin_bitreverse32(x) ^ in[i]
#define EACH(DO, a, b, c, d, e, f, g, h, j) DO(a), DO(b), DO(c), DO(d), DO(e), DO(f), DO(g), DO(h), DO(j)
#define FIRST(DO) EACH(DO, a0, a1, a2, a3, a4, a5, a6, a7, a8)
#define SECOND(DO) EACH(DO, b0, b1, b2, b3, b4, b5, b6, b7, b8)
#define LOAD(x) x = *from++
#define SAVE(x) *state++ = x
// TRY: crowded: Split it
CASE crowded(int *restrict state, const int *in, int n) {
  int *from = state, FIRST(LOAD), SECOND(LOAD);
  for (int i = 0; i < n; i++) {
    FIRST(STEP);
    EITHER(, } for (int i = 0; i < n; i++) {)
    SECOND(STEP);
  }
  FIRST(SAVE), SECOND(SAVE);
}

EITHER(static inline, __attribute__((noinline)))
void negate(int *restrict out, const int *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = -in[i];
}
// TRY: thought_cold: function of its own
CASE thought_cold(int *restrict out, const int *in, int n, int rows) {
  negate(out, in, n);
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < rows; column++)
      for (int i = 0; i < n; i++)
        out[i] += in[i] * gain;
}

#define FOUR(k) (k) * (k), (k + 1) * (k + 1), (k + 2) * (k + 2), (k + 3) * (k + 3)
#define SIXTEEN(k) FOUR(k), FOUR(k + 4), FOUR(k + 8), FOUR(k + 12)
int squares[64] = {SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)};
// TRY: look_up: compute the value
CASE look_up(int *restrict out, const int *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = EITHER(squares[in[i] & 63], (in[i] & 63) * (in[i] & 63));
}

// TRY: division: no divide instruction
CASE division(int *restrict out, const int *in, int n) {
  for (int i = 0, at = 0; i < n; i++) {
    out[i] = in[at];
    EITHER(at = (at + i) % in[i], at = at + i >= in[i] ? 0 : at + i);
  }
}

void *volatile sink;
// TRY: allocation: Allocate once
CASE allocation(int n) {
  EITHER(, void *memory = malloc(64));
  for (int i = 0; i < n; i++)
    EITHER(free(sink = malloc(64)), sink = memory);
  EITHER(, free(memory));
}

// TRY: maths: the `float` version
CASE maths(float *restrict out, const float *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = EITHER(exp, expf)(in[i]);
}

// TRY: columns: in the order in which it is stored
CASE columns(int (*grid)[SIDE], int n) {
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++)
      EITHER(grid[y][x], grid[x][y]) = 7 * EITHER(grid[y][x], grid[x][y]) ^ gain;
}

// TRY: coin: choose with `?:` or a mask
CASE coin(int *restrict out, const int *in, int n) {
  for (int i = 0, at = 0; i < n; i++) {
#ifdef FOLLOWED
    int mask = -(in[i] >> 4 & 1);
    out[at] = i, out[at + 1] = at, out[at + 2] = n, out[at + 3] = in[i];
    at += mask & 1;
#else
    if (in[i] >> 4 & 1) {
      out[at] = i, out[at + 1] = at, out[at + 2] = n, out[at + 3] = in[i];
      at++;
    }
#endif
  }
}

struct Tables { unsigned char *to, *from; int a, b, c; };
// TRY: reload: copy to a local variable
CASE reload(struct Tables *given, int n) {
  EITHER(struct Tables *t = given, struct Tables copy = *given; struct Tables *t = &copy);
  for (int i = 0; i < n; i++)
    t->to[t->from[i] + t->a] = t->b + t->c * i + gain;
}

// TRY: alignment: __builtin_assume_aligned
CASE alignment(int *restrict out, const int *a, const int *b, int n) {
  EITHER(, out = __builtin_assume_aligned(out, 16); a = __builtin_assume_aligned(a, 16);
         b = __builtin_assume_aligned(b, 16));
  for (int i = 0; i < n; i++)
    out[i] = a[i] * b[i];
}

// TRY: forbidden: Remove the loop's pragma
CASE forbidden(int *restrict out, const int *in, int n) {
  EITHER(_Pragma("clang loop vectorize(disable)"), )
  for (int i = 0; i < n; i++)
    out[i] = in[i] + 1;
}

_Alignas(16) int words[8][N + 16], grid[SIDE][SIDE];
float reals[2][N];
unsigned char bytes[2][N];
char text[N / 4];
volatile int count = N;

int main(void) {
  int n = count, *in = words[7], *out = words[0], limit[] = {n, 0};
  for (int i = 0; i < n; i++)
    in[i] = 1 + rand() % 1000, reals[0][i] = 1.0f / (1 + i % 7);
  memset(text, 'b', sizeof text - 1);
  struct Tables tables = {bytes[0], bytes[1], 1, 2, 3};
  for (int round = 0; round < 8; round++) {
    doubles(reals[1], reals[0], n);
    conditional_store(out, in, n);
    conditional_load(out, in, words[1], n);
    in_memory(&(struct Writer){bytes[0], 0}, in, n);
    overlap(out, words[1], words[2], words[3], words[4], words[5], words[6],
            words[1] + n / 2, words[2] + n / 2, in, n / 2);
    volatiles(out, in, n);
    length(text);
    bound(out, limit, n / N);
    search((char *)bytes[0], text, sizeof text - 1);
    early_exit(out, in, n);
    call(out, in, n);
    recurrence(out, in, n);
    crowded(out, in, n / 4);
    thought_cold(out, in, n, n - N);
    look_up(out, in, n);
    division(out, in, n);
    allocation(n / 8);
    maths(reals[1], reals[0], n / 8);
    coin(out, in, n);
    reload(&tables, n);
    alignment(out, in, words[1], n);
    forbidden(out, in, n);
  }
  columns(grid, n / 4);
}
