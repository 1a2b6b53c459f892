/* Transforms 8x8 blocks with a fixed-point DCT, by rows and then by columns. */
#include "bench.h"

/* The cosines of multiples of pi/16, times 4096. */
enum {
  C1 = 4017,
  C2 = 3784,
  C3 = 3406,
  C4 = 2896,
  C5 = 2276,
  C6 = 1567,
  C7 = 799
};

static inline void dct8(int16_t *out, const int16_t *in, int step, int shift) {
  int half = 1 << (shift - 1);
  int s0 = in[0] + in[7 * step], d0 = in[0] - in[7 * step];
  int s1 = in[step] + in[6 * step], d1 = in[step] - in[6 * step];
  int s2 = in[2 * step] + in[5 * step], d2 = in[2 * step] - in[5 * step];
  int s3 = in[3 * step] + in[4 * step], d3 = in[3 * step] - in[4 * step];
  int e0 = s0 + s3, e1 = s1 + s2, e2 = s1 - s2, e3 = s0 - s3;
  out[0] = (C4 * (e0 + e1) + half) >> shift;
  out[4 * step] = (C4 * (e0 - e1) + half) >> shift;
  out[2 * step] = (C2 * e3 + C6 * e2 + half) >> shift;
  out[6 * step] = (C6 * e3 - C2 * e2 + half) >> shift;
  out[step] = (C1 * d0 + C3 * d1 + C5 * d2 + C7 * d3 + half) >> shift;
  out[3 * step] = (C3 * d0 - C7 * d1 - C1 * d2 - C5 * d3 + half) >> shift;
  out[5 * step] = (C5 * d0 - C1 * d1 + C7 * d2 + C3 * d3 + half) >> shift;
  out[7 * step] = (C7 * d0 - C5 * d1 + C3 * d2 - C1 * d3 + half) >> shift;
}

__attribute__((noinline)) void kernel(int16_t *coefficients,
                                      const int16_t *residual, int blocks) {
  for (; blocks > 0; blocks--, coefficients += 64, residual += 64) {
    int16_t rows[64];
    for (int y = 0; y < 8; y++)
      dct8(rows + 8 * y, residual + 8 * y, 1, 10);
    for (int x = 0; x < 8; x++)
      dct8(coefficients + x, rows + x, 8, 16);
  }
}

int main(int argc, char **argv) {
  int blocks = bench_start(argc, argv) / 64;
  int16_t *residual = RANDOM(int16_t, 64 * blocks);
  int16_t *coefficients = RANDOM(int16_t, 64 * blocks);
  for (int i = 0; i < 64 * blocks; i++)
    residual[i] = (int16_t)random_between(-255, 255);
  while (bench_repeat())
    kernel(coefficients, residual, blocks);
  CHECKSUM(coefficients, 64 * blocks);
  return bench_finish();
}
