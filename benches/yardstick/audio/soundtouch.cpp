// Makes stereo sound from standard input faster and higher.
#include "SoundTouch.h"
#include <cstdint>
#include <cstdio>

int main() {
  constexpr int frames = 1024;
  static int16_t samples[2 * frames];
  static float buffer[2 * frames];
  soundtouch::SoundTouch effect;
  effect.setSampleRate(22050);
  effect.setChannels(2);
  effect.setTempo(1.25);
  effect.setPitchSemiTones(2);
  while (int count = fread(samples, 4, frames, stdin)) {
    for (int i = 0; i < 2 * count; i++)
      buffer[i] = samples[i] * (1.0f / 32768);
    effect.putSamples(buffer, count);
    while (int made = effect.receiveSamples(buffer, frames))
      fwrite(buffer, 2 * sizeof(float), made, stdout);
  }
}
