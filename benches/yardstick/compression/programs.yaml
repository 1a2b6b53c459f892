# Compresses text with LZMA2 and expands it again.
- name: xz
  package: {registry: debian, name: xz-utils, version: 5.4.1}
  folder: src/liblzma
  sources:
    - check/crc32_table.c
    - common/common.c
    - "common/filter_buffer_*.c"
    - common/filter_common.c
    - "common/filter_??coder.c"
    - "lz/*.c"
    - "lzma/*.c"
    - rangecoder/price_table.c
  exclude: [lzma/fastpos_tablegen.c]
  includes: [api, check, common, delta, lz, lzma, rangecoder, simple, ../common]
  flags: [-DHAVE_CONFIG_H, -DNDEBUG]
  headers:
    config.h: |
      #define HAVE_STDBOOL_H 1
      #define HAVE_STDINT_H 1
      #define HAVE_INTTYPES_H 1
      #define HAVE_ENCODER_LZMA2 1
      #define HAVE_DECODER_LZMA2 1
      #define HAVE_MF_BT4 1
      #define PACKAGE_VERSION "5"
  inputs: {"-": make text 15000}

# Compresses text in pages with LZO1X, at the fast level and the best, and expands it again.
- name: lzo
  package: {registry: debian, name: lzo2, version: "2.10"}
  sources: [src/lzo1x_1.c, src/lzo1x_9x.c, src/lzo1x_d2.c, src/lzo_init.c, src/lzo_ptr.c, src/lzo_str.c]
  includes: [include]
  inputs: {"-": make text 262144}
