/* Inputs and a checksum for the workloads. Inputs are made with integer
 * arithmetic, so that every compiler makes the same ones. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                     \
  ((condition) ? (void)0 : (fputs("failed: " #condition "\n", stderr), exit(1)))

static inline uint32_t next_random(void) {
  static uint32_t state = 0x9e3779b9u;
  state = state * 1664525u + 1013904223u;
  return state >> 8;
}

static uint32_t workload_hash = 0x811c9dc5u;

static inline void hash_bytes(const void *data, size_t size) {
  const uint8_t *bytes = data;
  uint32_t hash = workload_hash;
  for (; size >= 4; size -= 4, bytes += 4) {
    uint32_t word;
    memcpy(&word, bytes, 4);
    hash = ((hash << 5 | hash >> 27) ^ word) * 0x01000193u;
  }
  while (size--)
    hash = (hash ^ *bytes++) * 0x01000193u;
  workload_hash = hash;
}

static inline int print_hash(void) {
  printf("%08x\n", workload_hash);
  return 0;
}

/* Lines of words, a few of them common and most of them rare, as in prose. */
static inline void make_text(char *text, size_t size) {
  enum { WORDS = 2048, LONGEST = 10 };
  static const char letters[] = "eeeettaaooiinnsshrrdlcumwfgypbvk";
  static char words[WORDS][LONGEST + 1];
  for (int word = 0; word < WORDS; word++)
    for (int length = 2 + next_random() % (LONGEST - 1); length--;)
      words[word][length] = letters[next_random() >> 19];
  for (size_t used = 0; used < size;) {
    uint32_t rarity = next_random() % 9;
    const char *word = words[next_random() % WORDS >> rarity];
    while (*word && used < size)
      text[used++] = *word++;
    if (used < size)
      text[used++] = next_random() % 12 ? ' ' : '\n';
  }
}

/* Rises from -range to range and falls back in 4 * range steps; range is a
 * power of two. */
static inline int triangle(unsigned phase, int range) {
  return abs((int)(phase & (4 * range - 1)) - 2 * range) - range;
}

/* A scene with gradients, edges, texture and grain, which moves with time. */
static inline uint8_t scene(int x, int y, int channel, int time) {
  int u = x + 3 * time, v = y + time;
  int value = 128 + triangle(u + 2 * v + 70 * channel, 64) / 2 +
              triangle(u * v >> 4, 32) / 2;
  int across = x - 60 - 5 * time, down = y - 70;
  if (across * across + down * down < 1600)
    value += 40 - 30 * channel + triangle(5 * across + 3 * down, 16);
  if (((u >> 5) + (v >> 4)) % 5 == 0)
    value -= 35;
  return (uint8_t)(value + next_random() % 5);
}

/* A voiced sound whose pitch and loudness wander, over a little noise. */
static inline int16_t sound(int time) {
  static unsigned phase;
  phase += 40 + triangle(time >> 6, 256) / 24;
  int voice = triangle(phase, 2048) + triangle(3 * phase, 2048) / 2 +
              triangle(7 * phase, 2048) / 4;
  return (int16_t)(voice * (600 + triangle(time >> 2, 512)) / 256 +
                   (int)(next_random() % 256) - 128);
}

#endif
