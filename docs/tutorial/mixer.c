// Mixes voices into one buffer of 16-bit samples, and prints the loudest.
#include <stdio.h>
#include <stdlib.h>

enum { VOICES = 8, FRAMES = 1024 };

struct voice {
  short samples[FRAMES];
  int volume; // in eighths
};

void mix(short *out, const struct voice *voice, int frames) {
  for (int i = 0; i < frames; i++) {
    int sum = out[i] + voice->samples[i] * (voice->volume * 0.125);
    out[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
  }
}

int main(int argc, char **argv) {
  static struct voice voices[VOICES];
  static short out[FRAMES];
  for (int v = 0; v < VOICES; v++) {
    voices[v].volume = v + 1;
    for (int i = 0; i < FRAMES; i++)
      voices[v].samples[i] = (i * (v + 3) % 256 - 128) * 8;
  }
  int buffers = argc > 1 ? atoi(argv[1]) : 1, loudest = 0;
  for (int buffer = 0; buffer < buffers; buffer++) {
    for (int i = 0; i < FRAMES; i++)
      out[i] = 0;
    for (int v = 0; v < VOICES; v++)
      mix(out, &voices[v], FRAMES);
    for (int i = 0; i < FRAMES; i++)
      loudest = abs(out[i]) > loudest ? abs(out[i]) : loudest;
  }
  printf("loudest: %d\n", loudest);
}
