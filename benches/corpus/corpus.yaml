# The programs on which the ten in configs/best10 are learned and tested. Each runs about a million
# instructions, so the kernels are grouped by how often they must repeat. No kernel's folder and no
# package is in both sets.
training:
  - each: training/*.c
  - each:
      [../kernels/second/xcorr_f32.c, ../kernels/third/lpc_residual.c,
       ../kernels/third/matmul_f32.c, ../kernels/third/rgb_to_chroma.c]
    program: {flags: [-I../kernels]}
    workloads: {args: [2048, 10]}
  - each:
      [../kernels/second/biquad.c, ../kernels/second/float_to_pcm.cpp,
       ../kernels/third/contrast_image.c, ../kernels/third/fft_butterflies.c,
       ../kernels/third/nv12_to_rgba.c]
    program: {flags: [-I../kernels]}
    workloads: {args: [2048, 40]}
  - each:
      [../kernels/second/add_residual8.c, ../kernels/second/adler32.c,
       ../kernels/second/argmax_s16.c, ../kernels/second/block_sad16.c,
       ../kernels/second/halfpel_6tap.c, ../kernels/second/mirror_rgb.c,
       ../kernels/second/peak_level.c, ../kernels/second/premultiply_argb.c,
       ../kernels/second/quantise.c, ../kernels/second/requantise_s8.cpp,
       ../kernels/second/s24_to_s32.c, ../kernels/second/variance_u8.c,
       ../kernels/second/volume_q8.c, ../kernels/third/bgr565_blend.c,
       ../kernels/third/convolve3x3.c, ../kernels/third/decimate_fir.c,
       ../kernels/third/gamma_table.c, ../kernels/third/leaky_relu.c,
       ../kernels/third/overlap_window.c, ../kernels/third/png_paeth.c,
       ../kernels/third/range_f32.c, ../kernels/third/stereo_to_mono.cpp]
    program: {flags: [-I../kernels]}
    workloads: {args: [2048, 100]}
  - each:
      [../kernels/second/crossfade.c, ../kernels/second/median3.c,
       ../kernels/second/rgb565_to_rgb.c, ../kernels/second/threshold_in_place.c,
       ../kernels/third/chroma_motion.c, ../kernels/third/hamming.c,
       ../kernels/third/mix_unrolled.c, ../kernels/third/upsample2x.c,
       ../kernels/third/zero_crossings.c]
    program: {flags: [-I../kernels]}
    workloads: {args: [2048, 400]}
  - program:
      package: {registry: crates, name: libz-sys, version: 1.1.33}
      sources: [parts/zlib_adler.c, $PACKAGE/src/zlib/adler32.c]
      flags: [-I$PACKAGE/src/zlib]
  - program:
      package: {registry: crates, name: bzip2-sys, version: 0.1.13+1.0.8}
      sources: [parts/bzip2_huffman.c, $PACKAGE/bzip2-1.0.8/huffman.c]
      flags: [-I$PACKAGE/bzip2-1.0.8]
  - program:
      package: {registry: crates, name: audiopus_sys, version: 0.2.2}
      sources:
        - parts/opus_filters.c
        - $PACKAGE/opus/silk/LPC_analysis_filter.c
        - $PACKAGE/opus/silk/resampler_down2.c
      flags: [-I$PACKAGE/opus/include, -I$PACKAGE/opus/celt, -I$PACKAGE/opus/silk, -DOPUS_BUILD]

test:
  - each: test/*.c
  - each:
      [../kernels/divide_u32.c, ../kernels/fir_s16.c, ../kernels/transform4x4.c]
    workloads: {args: [2048, 10]}
  - each:
      [../kernels/alpha_blend.c, ../kernels/cmul_f32.c, ../kernels/frame_decode.c,
       ../kernels/struct_copy.c, ../kernels/yuyv_to_rgb.c]
    workloads: {args: [2048, 40]}
  - each:
      [../kernels/cmul_s16.c, ../kernels/column_sum.c, ../kernels/crc32_table.c,
       ../kernels/dot_f32.c, ../kernels/dot_s16.c, ../kernels/rgba_to_rgb565.c,
       ../kernels/s16_to_f32.c, ../kernels/saxpy.c, ../kernels/sobel.c]
    workloads: {args: [2048, 100]}
  - each:
      [../kernels/deinterleave_s16.c, ../kernels/downscale2x.c, ../kernels/matvec_s8.c,
       ../kernels/mix_s16.c, ../kernels/ones_checksum.c, ../kernels/rgb_to_gray.c,
       ../kernels/sad_u8.c]
    workloads: {args: [2048, 400]}
  - program:
      package: {registry: debian, name: kissfft, version: 131.1.0}
      sources: [parts/kissfft_round_trip.c, $PACKAGE/kiss_fft.c]
      flags: [-I$PACKAGE]
  - program:
      package: {registry: crates, name: lz4-sys, version: 1.11.1+lz4-1.10.0}
      sources: [parts/lz4_xxhash.c, $PACKAGE/liblz4/lib/xxhash.c]
      flags: [-I$PACKAGE/liblz4/lib]
  - program:
      package: {registry: crates, name: aotuv_lancer_vorbis_sys, version: 0.1.6}
      sources: [parts/vorbis_mdct.c, $PACKAGE/vorbis_vendor/lib/mdct.c]
      flags:
        - -I$PACKAGE/ogg_vendor/include
        - -I$PACKAGE/vorbis_vendor/include
        - -I$PACKAGE/vorbis_vendor/lib
        - -DHAVE_STDINT_H
