# Encodes stereo sound as MP3.
- name: lame
  package: {registry: debian, name: lame, version: "3.100"}
  sources: ["libmp3lame/*.c"]
  exclude: [libmp3lame/mpglib_interface.c]
  includes: [include, libmp3lame]
  flags: [--include=stdint.h, -DSTDC_HEADERS, -Dieee754_float32_t=float]
  inputs: {"-": make pcm 44100 2 3696}

# Packs stereo sound without loss.
- name: wavpack
  package: {registry: debian, name: wavpack, version: 5.6.0}
  folder: src
  sources: ["*_utils.c", "extra?.c", pack.c, pack_dns.c, pack_floats.c, "*_words.c", tags.c, unpack.c, unpack_floats.c]
  exclude: [tag_utils.c]
  includes: [../include]
  inputs: {"-": make pcm 44100 2 12000}

# Changes the tempo and the pitch of stereo sound.
- name: soundtouch
  package: {registry: debian, name: soundtouch, version: 2.3.2}
  sources: ["source/SoundTouch/*.cpp"]
  exclude: ["**/*_optimized.cpp", "**/BPMDetect.cpp", "**/PeakFinder.cpp"]
  includes: [include]
  inputs: {"-": make pcm 22050 2 10000}

# Resamples stereo sound from 44.1 to 48 kHz.
- name: samplerate
  package: {registry: debian, name: libsamplerate, version: 0.2.2}
  sources: ["src/*.c"]
  includes: [include]
  flags: [-DENABLE_SINC_FAST_CONVERTER, -DHAVE_STDBOOL_H, -DPACKAGE="samplerate", -DVERSION="0"]
  inputs: {"-": make pcm 44100 2 12000}
