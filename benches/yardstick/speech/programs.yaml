- name: gsm
  package: {registry: debian, name: libgsm, version: 1.0.22}
  sources: ["src/*.c"]
  includes: [inc]
  flags: [-DSASR, -DWAV49, -DNeedFunctionPrototypes=1]
  args: [-l]
  inputs: {"-": make pcm 8000 1 24000}
  is_studied: true

# Encodes and decodes wideband speech in fixed point.
- name: speex
  package: {registry: debian, name: speex, version: 1.2.1}
  sources: ["libspeex/*.c"]
  exclude: ["**/test*.c", "**/kiss_*.c", "**/smallft.c", "**/vorbis_psy.c"]
  includes: [include, include/speex]
  flags: [-DFIXED_POINT, -DEXPORT=]
  headers:
    speex_config_types.h: &speex-types |
      typedef short spx_int16_t; typedef unsigned short spx_uint16_t;
      typedef int spx_int32_t; typedef unsigned spx_uint32_t;
  inputs: {"-": make pcm 16000 1 4160}

# Encodes speech as narrowband AMR with the package's own tool.
- name: amr
  package: {registry: debian, name: opencore-amr, version: 0.1.6}
  folder: opencore/codecs_v2/audio/gsm_amr/amr_nb
  sources:
    - ../../../../../amrnb/wrapper.cpp
    - ../../../../../test/amrnb-enc.c
    - ../../../../../test/wavreader.c
    - "common/src/*.cpp"
    - "enc/src/*.cpp"
  exclude: ["**/bits2prm.cpp", "**/copy.cpp", "**/*_wrapper.cpp", "**/r_fft.cpp", "common/src/vad?.cpp",
            "enc/src/c[2348]_*pf.cpp", "enc/src/qgain?*5.cpp"]
  includes:
    - ../../../../../amrnb
    - ../../../../../oscl
    - ../common/dec/include
    - common/include
    - dec/include
    - dec/src
    - enc/src
  # The files of the other bit rates are left out.
  flags: [-DDISABLE_AMRNB_DECODER, -Dregister=, "-Wl,--unresolved-symbols=ignore-all"]
  args: [in.wav, out.amr]
  inputs: {in.wav: make wav 8000 1 8000}

# Removes echo and noise from a call, in floating point.
- name: speexdsp
  package: {registry: debian, name: speexdsp, version: 1.2.1}
  folder: libspeexdsp
  sources: [fftwrap.c, filterbank.c, mdf.c, preprocess.c, smallft.c]
  includes: [../include, ../include/speex]
  flags: [-DFLOATING_POINT, -DUSE_SMALLFT, -DEXPORT=]
  headers: {speexdsp_config_types.h: *speex-types}
  inputs: {"-": make pcm 8000 1 8000}
