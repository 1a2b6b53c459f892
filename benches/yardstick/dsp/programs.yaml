# Corrects a noisy channel with a convolutional code inside a Reed-Solomon code.
- name: libfec
  package: {registry: debian, name: libfec, version: 1.0-26}
  sources: [cpu_mode_unknown.c, fec.c, "??code_rs_char.c", init_rs_char.c, viterbi27.c, viterbi27_port.c]

# The front of a digital receiver: mixes, decimates, filters and interpolates.
- name: liquid
  package: {registry: debian, name: liquid-dsp, version: 1.5.0}
  folder: src
  sources:
    - "buffer/src/buffer*f.c"
    - "dotprod/src/dotprod_?r?f.c"
    - filter/src/filter_crcf.c
    - libliquid.c
    - nco/src/nco_crcf.c
    - utility/src/msb_index.c
  includes: [../include]
  # Only functions that never run refer to the rest of the library.
  flags: &partial ["-Wl,--unresolved-symbols=ignore-all"]
  headers: {config.h: "#define SIZEOF_INT 4"}
  inputs: {"-": make pcm 48000 2 19200}

# Sends data over a telephone line with an FSK modem, under an echo canceller and a DTMF detector.
- name: spandsp
  package: {registry: debian, name: spandsp, version: 0.0.6}
  folder: src
  sources: [dds_float.c, dds_int.c, dtmf.c, echo.c, fsk.c, logging.c, power_meter.c, queue.c, "tone_*.c"]
  flags: [-DHAVE_MATH_H, -DHAVE_SINF, -DHAVE_COSF, -DHAVE_TANF, -DHAVE_ASINF, -DHAVE_ACOSF, -DHAVE_ATANF,
          -DHAVE_ATAN2F, -DHAVE_CEILF, -DHAVE_FLOORF, -DHAVE_POWF, -DHAVE_EXPF, -DHAVE_LOGF, -DHAVE_LOG10F]
  inputs: {"-": make text 80}

# Finds the pulses of a remote sensor in the samples of a software radio.
- name: rtl433
  package: {registry: debian, name: rtl-433, version: "22.11"}
  sources: [src/baseband.c, src/pulse_detect.c, src/pulse_detect_fsk.c, src/pulse_data.c]
  includes: [include]
  flags: *partial
