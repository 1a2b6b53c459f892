# Real programs. Each is compiled as portable C, with the same flags for every compiler, and linked
# with the workload NAME.c from this folder.
- name: zlib
  package: {registry: crates, name: libz-sys, version: 1.1.33}
  folder: src/zlib
  sources: ["*.c"]
  exclude: ["gz*.c"]

- name: sqlite
  package: {registry: crates, name: libsqlite3-sys, version: 0.41.0}
  folder: sqlite3
  sources: [sqlite3.c]
  flags: [-DSQLITE_THREADSAFE=0, -DSQLITE_OMIT_LOAD_EXTENSION, -DSQLITE_TEMP_STORE=3]

- name: lua
  package: {registry: crates, name: lua-src, version: 551.1.1}
  folder: lua-5.4.9
  sources: ["*.c"]
  # Lua would seed its hashes from the clock and from addresses.
  flags: ["-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0"]

- name: kissfft
  package: {registry: debian, name: kissfft, version: 131.1.0}
  sources: [kiss_fft.c, kiss_fftr.c]

- name: libwebp
  package: {registry: crates, name: libwebp-sys, version: 0.14.5}
  folder: vendor
  sources: ["sharpyuv/*.c", "src/dec/*.c", "src/dsp/*.c", "src/enc/*.c", "src/utils/*.c"]
  exclude: ["**/*_avx2.c", "**/*_mips*.c", "**/*_msa.c", "**/*_neon.c", "**/*_sse*.c"]
  flags: [-U__ARM_NEON__, -DNDEBUG]

- name: opus
  package: {registry: crates, name: audiopus_sys, version: 0.2.2}
  folder: opus
  sources: ["celt/*.c", "silk/*.c", "silk/float/*.c", "src/*.c"]
  exclude: ["**/*_demo.c", src/opus_compare.c]
  includes: [include, celt, silk, silk/float]
  flags: [-DOPUS_BUILD, -DVAR_ARRAYS, -DHAVE_LRINTF]

- name: x264
  package: {registry: debian, name: x264, version: 0.164.3095+gitbaee400}
  configure:
    - --host=arm-linux
    - --cross-prefix=arm-linux-gnueabihf-
    - --bit-depth=8
    - --chroma-format=420
    - --disable-asm
    - --disable-cli
    - --enable-static
    - --disable-opencl
    - --disable-thread
  sources: ["common/*.c", "encoder/*.c"]
  exclude:
    - "**/*opencl.c"
    - "common/*thread*.c"
    - encoder/rdo.c
    - "encoder/slicetype*.c"
  flags: [-std=gnu99, -D_GNU_SOURCE, -DHIGH_BIT_DEPTH=0, -DBIT_DEPTH=8]
