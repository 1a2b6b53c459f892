/* Decodes stereo frames at 128 kbit/s whose spectra are random code words. */
#undef MINIMP3_IMPLEMENTATION
#include "minimp3.h"
#include "workload.h"

enum { FRAMES = 120, FRAME_BYTES = 417, SIDE_BYTES = 36, GRANULES = 4 };
/* The decoder reads a code word past a granule's end, which for the last one
 * must still lie in the frame: beyond is uninitialised stack. */
enum { SPARE_BYTES = 8, DATA_BYTES = FRAME_BYTES - SIDE_BYTES - SPARE_BYTES };

static uint8_t stream[FRAMES * FRAME_BYTES];
static size_t position;

static void put(uint32_t value, int bits) {
  for (; bits--; position++)
    stream[position / 8] |= (value >> bits & 1) << (7 - position % 8);
}

static void write_granule(void) {
  put(DATA_BYTES * 8 / GRANULES, 12); /* Its bits */
  put(50 + next_random() % 20, 9);    /* Pairs of big values */
  put(170 + next_random() % 8, 8);    /* Gain */
  put(next_random(), 4);              /* Scale factors' size */
  put(0, 1);                          /* A long window */
  put(15 << 10 | 10 << 5 | 7, 15);    /* Three code tables */
  put(5 << 3 | 4, 7);                 /* Their regions */
  put(next_random(), 3);              /* Three switches */
}

static void write_frame(void) {
  put(0xfffb9060, 32); /* Layer 3 at 44.1 kHz, as mid and side */
  put(0, 20);          /* Nothing is shared with other frames */
  for (int granule = 0; granule < GRANULES; granule++)
    write_granule();
  for (int byte = SIDE_BYTES; byte < FRAME_BYTES; byte++, position += 8)
    stream[position / 8] = next_random() >> 16;
}

int main(void) {
  for (int frame = 0; frame < FRAMES; frame++)
    write_frame();
  static mp3dec_t decoder;
  mp3dec_init(&decoder);
  for (size_t used = 0; used < sizeof stream; used += FRAME_BYTES) {
    int16_t samples[MINIMP3_MAX_SAMPLES_PER_FRAME];
    mp3dec_frame_info_t info;
    REQUIRE(mp3dec_decode_frame(&decoder, stream + used, sizeof stream - used,
                                samples, &info) > 0);
    hash_bytes(samples, sizeof samples);
  }
  return print_hash();
}
