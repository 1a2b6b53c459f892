/* Writes an input for a program of the yardstick to standard output:
 *
 *   text BYTES
 *   pcm RATE CHANNELS FRAMES    16-bit little-endian samples
 *   wav RATE CHANNELS FRAMES
 *   pgm WIDTH HEIGHT
 *   ppm WIDTH HEIGHT
 *   yuv WIDTH HEIGHT FRAMES     planar 4:2:0
 */
#include "../programs/workload.h"

static void put(uint32_t value, int bytes) {
  for (int i = 0; i < bytes; i++)
    putchar(value >> 8 * i & 255);
}

static void write_text(size_t size) {
  char *text = malloc(size);
  REQUIRE(text);
  make_text(text, size);
  fwrite(text, 1, size, stdout);
}

static void write_wav_header(int rate, int channels, int frames) {
  fputs("RIFF", stdout);
  put(36 + 2 * channels * frames, 4);
  fputs("WAVEfmt ", stdout);
  put(16, 4), put(1, 2), put(channels, 2), put(rate, 4);
  put(2 * channels * rate, 4), put(2 * channels, 2), put(16, 2);
  fputs("data", stdout);
  put(2 * channels * frames, 4);
}

static void write_sound(int channels, int frames) {
  for (int time = 0; time < frames; time++) {
    int sample = sound(time);
    for (int channel = 0; channel < channels; channel++)
      put(sample / (channel + 1) + channel * triangle(90 * time, 512), 2);
  }
}

static void write_image(int width, int height, int channels) {
  printf("P%d\n%d %d\n255\n", channels == 1 ? 5 : 6, width, height);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      for (int channel = 0; channel < channels; channel++)
        putchar(scene(x, y, channel, 0));
}

static void write_frame(int width, int height, int time) {
  for (int plane = 0; plane < 3; plane++)
    for (int step = plane ? 2 : 1, y = 0; y < height; y += step)
      for (int x = 0; x < width; x += step)
        putchar(scene(x, y, plane, time));
}

int main(int count, char **words) {
  int sizes[3] = {0};
  REQUIRE(count > 2 && count <= 5);
  for (int i = 2; i < count; i++)
    sizes[i - 2] = atoi(words[i]);
  const char *kind = words[1];
  if (!strcmp(kind, "text")) {
    write_text(sizes[0]);
  } else if (!strcmp(kind, "wav") || !strcmp(kind, "pcm")) {
    if (!strcmp(kind, "wav"))
      write_wav_header(sizes[0], sizes[1], sizes[2]);
    write_sound(sizes[1], sizes[2]);
  } else if (!strcmp(kind, "pgm") || !strcmp(kind, "ppm")) {
    write_image(sizes[0], sizes[1], strcmp(kind, "pgm") ? 3 : 1);
  } else {
    REQUIRE(!strcmp(kind, "yuv"));
    for (int time = 0; time < sizes[2]; time++)
      write_frame(sizes[0], sizes[1], time);
  }
}
