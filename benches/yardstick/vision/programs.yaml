# Finds a fiducial marker in a picture.
- name: apriltag
  package: {registry: debian, name: apriltag, version: 3.3.0}
  sources: [apriltag.c, apriltag_quad_thresh.c, tag16h5.c, "common/*.c"]
  exclude: [common/getopt.c, common/image_u8x4.c, common/pam.c, "common/pjpeg*.c", common/string_util.c, common/zhash.c]
  flags: [-DNDEBUG]
  inputs: {"-": make pgm 256 192}

# Finds SIFT features and their descriptors.
- name: vlfeat
  package: {registry: debian, name: vlfeat, version: 0.9.21}
  sources: [vl/generic.c, vl/host.c, vl/imopv.c, vl/mathop.c, vl/random.c, vl/sift.c]
  flags: [-DVL_DISABLE_AVX, -DVL_DISABLE_OPENMP, -DVL_DISABLE_SSE2, -DVL_DISABLE_THREADS]
  inputs: {"-": make pgm 80 60}

# Scans a picture for bar codes.
- name: zbar
  package: {registry: debian, name: zbar, version: 0.23.92}
  folder: zbar
  sources: [decoder.c, error.c, image.c, img_scanner.c, refcnt.c, scanner.c, symbol.c, "decoder/*.c"]
  exclude: [decoder/pdf417.c, "decoder/*_finder.c"]
  includes: [../include]
  headers:
    config.h: |
      #define ENABLE_CODABAR 1
      #define ENABLE_CODE128 1
      #define ENABLE_CODE39 1
      #define ENABLE_CODE93 1
      #define ENABLE_DATABAR 1
      #define ENABLE_EAN 1
      #define ENABLE_I25 1
      #define HAVE_ERRNO_H 1
      #define HAVE_INTTYPES_H 1
      #define HAVE_SYS_TIME_H 1
      #define ZBAR_VERSION_MAJOR 0
      #define ZBAR_VERSION_MINOR 23
      #define ZBAR_VERSION_PATCH 92
  flags: [-DNDEBUG]
  inputs: {"-": make pgm 256 160}

# Writes Data Matrix codes, then finds and reads them.
- name: dmtx
  package: {registry: debian, name: libdmtx, version: 0.7.7}
  sources: [dmtx.c]
  flags: [-DNDEBUG]
  inputs: {"-": make text 60}
