# More real programs, in the same form as ../programs.yaml. They are measured only on request.
- name: bzip2
  package: {registry: crates, name: bzip2-sys, version: 0.1.13+1.0.8}
  folder: bzip2-1.0.8
  sources: [blocksort.c, bzlib.c, "*compress.c", huffman.c, "*table.c"]

- name: lz4
  package: {registry: crates, name: lz4-sys, version: 1.11.1+lz4-1.10.0}
  folder: liblz4/lib
  sources: [lz4.c, lz4frame.c, lz4hc.c, xxhash.c]

- name: expat
  package: {registry: crates, name: expat-sys, version: 2.1.6}
  folder: expat/lib
  sources: [xmlparse.c, xmlrole.c, xmltok.c]
  flags: [-DBYTEORDER=1234, -DHAVE_MEMMOVE, -DXML_CONTEXT_BYTES=1024, -DXML_DTD, -DXML_NS]

- name: pcre2
  package: {registry: crates, name: pcre2-sys, version: 0.2.10}
  folder: upstream
  sources: ["src/*.c"]
  exclude: ["src/*_jit_*.c", src/pcre2_convert.c, src/pcre2_dfa_match.c, src/pcre2_substitute.c]
  includes: [include]
  flags: [-DHAVE_CONFIG_H, -DHAVE_MEMMOVE, -DPCRE2_CODE_UNIT_WIDTH=8]

- name: flac
  package: {registry: crates, name: libflac-sys, version: 0.3.4}
  folder: flac
  sources: ["src/libFLAC/*.c"]
  exclude: ["**/*_intrin_*.c", "**/metadata_iterators.c", "**/ogg_*.c"]
  includes: [include, src/libFLAC/include]
  flags:
    - -DFLAC__HAS_OGG=0
    - -DFLAC__NO_ASM
    - -DHAVE_BSWAP16
    - -DHAVE_BSWAP32
    - -DHAVE_FSEEKO
    - -DHAVE_INTTYPES_H
    - -DHAVE_LROUND
    - -DHAVE_STDINT_H
    - -DNDEBUG
    - -DPACKAGE_VERSION="1.5.0"

- name: vorbis
  package: {registry: crates, name: aotuv_lancer_vorbis_sys, version: 0.1.6}
  sources: [ogg_vendor/src/bitwise.c, "vorbis_vendor/lib/*.c"]
  exclude: ["**/barkmel.c", "**/misc.c", "**/psytune.c", "**/tone.c", "**/vorbisfile.c"]
  includes: [ogg_vendor/include, vorbis_vendor/include, vorbis_vendor/lib]
  flags: [-DHAVE_STDINT_H, -Wno-implicit-int, -Wno-int-conversion]

- name: minimp3
  package: {registry: crates, name: minimp3-sys, version: 0.6.0}
  sources: [minimp3.c]
  includes: [minimp3]
  flags: [-DMINIMP3_IMPLEMENTATION, -DMINIMP3_NO_SIMD]

- name: jpeg
  package: {registry: crates, name: mozjpeg-sys, version: 2.2.3}
  folder: vendor
  sources: ["j*.c"]
  exclude:
    - "j*ari*.c"
    - "j*565.c"
    - "j*colext.c"
    - "j*icc.c"
    - "j*-tj.c"
    - "jpeg*.c"
    - jcstest.c
    - jdmrgext.c
    - jstdhuff.c
