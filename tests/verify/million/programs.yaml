# Libraries to compile, in the form of benches/programs/programs.yaml. Nothing is linked or run.

# Sound
- name: lame
  package: {registry: debian, name: lame, version: "3.100"}
  sources: ["libmp3lame/*.c", "mpglib/*.c"]
  includes: [include, libmp3lame, mpglib]
  flags: [--include=stdint.h, -DSTDC_HEADERS, -DHAVE_MPGLIB, -Dieee754_float32_t=float]
- name: faad2
  package: {registry: debian, name: faad2, version: 2.10.1}
  sources: ["libfaad/*.c"]
  includes: [include, libfaad]
  flags: [-DSTDC_HEADERS, -DHAVE_STDINT_H, -DHAVE_STRING_H, -DHAVE_MEMCPY, -DHAVE_LRINTF, -DPACKAGE_VERSION="2"]
- name: flac
  package: {registry: debian, name: flac, version: 1.4.2}
  sources: ["src/libFLAC/*.c"]
  exclude: ["**/*_intrin_*.c", "**/ogg_*.c"]
  includes: [include, src/libFLAC/include]
  flags: [-DHAVE_FSEEKO, -DHAVE_LROUND, -DHAVE_STDINT_H, -DFLAC__HAS_OGG=0, -DNDEBUG, -DPACKAGE_VERSION="1"]
- name: opus
  package: {registry: debian, name: opus, version: 1.3.1}
  sources: ["celt/*.c", "silk/*.c", "silk/float/*.c", "src/*.c"]
  exclude: ["**/*_demo.c"]
  includes: [include, celt, silk, silk/float]
  flags: [-DHAVE_LRINTF, -DOPUS_BUILD, -DVAR_ARRAYS]
- name: speex
  package: {registry: debian, name: speex, version: 1.2.1}
  sources: ["libspeex/*.c"]
  exclude: ["**/test*.c"]
  includes: [include, include/speex]
  flags: [-DFIXED_POINT, -DEXPORT=]
  headers:
    speex_config_types.h: &speex-types |
      typedef short spx_int16_t; typedef unsigned short spx_uint16_t;
      typedef int spx_int32_t; typedef unsigned spx_uint32_t;
- name: speexdsp
  package: {registry: debian, name: speexdsp, version: 1.2.1}
  sources: ["libspeexdsp/*.c"]
  exclude: ["**/test*.c"]
  includes: [include, include/speex]
  flags: [-DFLOATING_POINT, -DUSE_KISS_FFT, -DEXPORT=]
  headers: {speexdsp_config_types.h: *speex-types}
- name: wavpack
  package: {registry: debian, name: wavpack, version: 5.6.0}
  sources: ["src/*.c"]
  includes: [include]
  flags: [-DENABLE_DSD, -DENABLE_LEGACY]
- name: gsm
  package: {registry: debian, name: libgsm, version: 1.0.22}
  sources: ["src/*.c"]
  exclude: ["src/toast*.c"]
  includes: [inc]
  flags: [-DSASR, -DWAV49, -DNeedFunctionPrototypes=1]
- name: soundtouch
  package: {registry: debian, name: soundtouch, version: 2.3.2}
  sources: ["source/SoundTouch/*.cpp"]
  exclude: ["**/*_optimized.cpp"]
  includes: [include]
- name: stk
  package: {registry: debian, name: stk, version: 4.6.2}
  sources: ["src/[B-F]*.cpp"]
  includes: [include]

# Video and images
- name: openh264
  package: {registry: debian, name: openh264, version: 2.3.1}
  folder: codec
  sources: ["common/src/*.cpp", "decoder/core/src/*.cpp", "processing/src/*/*.cpp"]
  includes: [api/wels, api/svc, common/inc, decoder/core/inc, processing/interface, processing/src/common]
- name: xvid
  package: {registry: debian, name: xvidcore, version: 1.3.7}
  sources: ["src/*.c", "src/*/*.c"]
  flags: [-DARCH_IS_32BIT, -DARCH_IS_GENERIC, -DARCH_IS_LITTLE_ENDIAN, -std=gnu99]
- name: libyuv
  package: {registry: debian, name: libyuv, version: 0.0~git20230123.b2528b0}
  sources: ["source/*.cc"]
  exclude: ["**/*_gcc.cc", "**/*_l*sx.cc", "**/*_msa.cc", "**/*_neon*.cc", "**/*_win.cc", "**/*jpeg*.cc"]
  includes: [include]
  flags: [-DLIBYUV_DISABLE_NEON]
- name: libwebp
  package: {registry: debian, name: libwebp, version: 1.2.4}
  sources: ["sharpyuv/*.c", "src/*/*.c"]
  exclude: ["**/*_mips*.c", "**/*_msa.c", "**/*_sse*.c"]
- name: openjpeg
  package: {registry: debian, name: openjpeg2, version: 2.5.0}
  sources: ["src/lib/openjp2/*.c"]
  exclude: ["**/*_manager.c", "**/bench_*.c", "**/test_*.c", "**/*_generate_luts.c"]
  flags: [-DOPJ_HAVE_STDINT_H, -DOPJ_HAVE_INTTYPES_H, -DOPJ_PACKAGE_VERSION="2"]
  headers: {opj_config.h: "", opj_config_private.h: ""}
- name: lcms
  package: {registry: debian, name: lcms2, version: "2.14"}
  sources: ["src/*.c"]
  includes: [include]
- name: leptonica
  package: {registry: debian, name: leptonlib, version: 1.82.0}
  sources: ["src/*.c"]
  exclude: ["src/*io.c", "src/*stub.c", src/libversions.c]
  headers: {endianness.h: "#define L_LITTLE_ENDIAN"}

# Ciphers and compression
- name: tomcrypt
  package: {registry: debian, name: libtomcrypt, version: 1.18.2}
  sources: ["src/ciphers/**/*.c", "src/hashes/**/*.c", "src/modes/**/*.c", "src/stream/**/*.c"]
  exclude: ["**/*tab.c"]
  includes: [src/headers]
- name: mbedtls
  package: {registry: debian, name: mbedtls, version: 2.28.3}
  sources: ["library/*.c"]
  includes: [include]
- name: brotli
  package: {registry: debian, name: brotli, version: 1.0.9}
  sources: ["c/dec/*.c", "c/enc/*.c"]
  includes: [c/include]

# Mathematics and physics
- name: glpk
  package: {registry: debian, name: glpk, version: "5.0"}
  folder: src
  sources: ["amd/*.c", "bflib/*.c", "colamd/*.c", "draft/*.c", "intopt/*.c", "misc/*.c", "npp/*.c", "simplex/*.c"]
  includes: [amd, api, bflib, colamd, draft, env, intopt, minisat, misc, mpl, npp, proxy, simplex]
- name: qhull
  package: {registry: debian, name: qhull, version: "2020.2"}
  sources: ["src/libqhull_r/*.c"]
  includes: [src]
- name: cminpack
  package: {registry: debian, name: cminpack, version: 1.3.6}
  sources: ["*.c"]
  exclude: ["*_.c"]
  flags: [-D__cminpack_float__]
- name: tommath
  package: {registry: debian, name: libtommath, version: 1.2.0}
  sources: [pre_gen/mpi.c]
- name: newmat
  package: {registry: debian, name: newmat, version: 1.10.4}
  sources: ["newmat*.cpp", "*fft.cpp", bandmat.cpp, cholesky.cpp, evalue.cpp, hholder.cpp, jacobi.cpp, svd.cpp]
  headers: {config.h: ""}
- name: bullet
  package: {registry: debian, name: bullet, version: "3.24"}
  folder: src
  sources: ["BulletCollision/*/*.cpp", "BulletDynamics/*/*.cpp", "LinearMath/*.cpp"]
- name: box2d
  package: {registry: debian, name: box2d, version: 2.4.1}
  sources: ["src/*/*.cpp"]
  includes: [include, src]
- name: chipmunk
  package: {registry: debian, name: chipmunk, version: 7.0.3}
  sources: ["src/*.c"]
  exclude: [src/cpHastySpace.c]
  includes: [include]

# Interpreters
- name: duktape
  package: {registry: debian, name: duktape, version: 2.7.0}
  sources: ["src-separate/*.c"]
- name: lua
  package: {registry: debian, name: lua5.4, version: 5.4.4}
  sources: ["src/*.c"]
  headers: {lua5.4-deb-multiarch.h: '#define DEB_HOST_MULTIARCH "arm"'}
- name: mujs
  package: {registry: debian, name: mujs, version: 1.3.2}
  sources: ["js*.c", regexp.c, utf.c]
- name: re2
  package: {registry: debian, name: re2, version: "20220601"}
  sources: ["re2/*.cc"]
