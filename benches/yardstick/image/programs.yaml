# Encodes video as MPEG-4.
- name: xvid
  package: {registry: debian, name: xvidcore, version: 1.3.7}
  folder: src
  sources: ["*.c", "*/*.c"]
  exclude: ["plugins/*.c"]
  flags: [-DARCH_IS_32BIT, -DARCH_IS_GENERIC, -DARCH_IS_LITTLE_ENDIAN, -std=gnu99]
  inputs: {"-": make yuv 176 144 3}

# Reduces a picture to 256 colours and writes it as GIF, with the package's own tool.
- name: giflib
  package: {registry: debian, name: giflib, version: 5.2.1}
  sources: ["?gif_lib.c", gif2rgb.c, gif_err.c, gif_hash.c, gifalloc.c, getarg.c, "openbsd-*.c", qprintf.c, quantize.c]
  args: ["-1", -s, "256", "192"]
  inputs: {"-": make ppm 256 192}

# Encodes a picture as JPEG 2000.
- name: openjpeg
  package: {registry: debian, name: openjpeg2, version: 2.5.0}
  folder: src/lib/openjp2
  sources: ["*.c"]
  exclude: ["*_manager.c", "bench_*.c", "test_*.c", "*_generate_luts.c"]
  flags: [-DOPJ_HAVE_STDINT_H, -DOPJ_HAVE_INTTYPES_H, -DOPJ_PACKAGE_VERSION="2"]
  headers: {opj_config.h: "", opj_config_private.h: ""}
  inputs: {"-": make ppm 112 84}

# Encodes a grey picture as JBIG, with the package's own tool.
- name: jbig
  package: {registry: debian, name: jbigkit, version: "2.1"}
  sources: [libjbig/jbig.c, libjbig/jbig_ar.c, pbmtools/pbmtojbg.c]
  includes: [libjbig]
  inputs: {"-": make pgm 128 96}
