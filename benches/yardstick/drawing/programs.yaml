# Strokes outlines and renders them with anti-aliasing, at the sizes of text.
- name: freetype
  package: {registry: debian, name: freetype, version: 2.12.1}
  folder: src
  sources: [base/ftbase.c, base/ftbitmap.c, base/ftdebug.c, base/ftglyph.c, base/ftinit.c, base/ftstroke.c,
            base/ftsystem.c, smooth/smooth.c]
  includes: [../include]
  flags: [-DFT2_BUILD_LIBRARY, -DFT_CONFIG_MODULES_H=<modules.h>, -DFT_CONFIG_OPTION_NO_ASSEMBLER]
  headers: {modules.h: "FT_USE_MODULE(FT_Renderer_Class, ft_smooth_renderer_class)"}

# Fills and strokes translucent curves with anti-aliasing.
- name: agg
  package: {registry: debian, name: agg, version: 2.6.1}
  includes: [include, src]

# Draws the frames of a touch screen's panel, with text.
- name: lvgl
  package: {registry: crates, name: lvgl-sys, version: 0.6.2}
  folder: vendor/lvgl/src
  sources: ["core/*.c", "draw/*.c", "draw/sw/*.c", font/lv_font.c, font/lv_font_fmt_txt.c, font/lv_font_montserrat_14.c,
            "hal/*.c", "misc/*.c", widgets/lv_label.c]
  exclude: [misc/lv_anim_timeline.c, misc/lv_bidi.c, misc/lv_log.c, misc/lv_lru.c, misc/lv_templ.c,
            misc/lv_tlsf.c, misc/lv_txt_ap.c]
  flags: [-DLV_CONF_SKIP, -DLV_MEM_CUSTOM=1, -DLV_USE_THEME_DEFAULT=0]

# Traces a picture's shapes as curves and renders them, with the package's own tool.
- name: potrace
  package: {registry: debian, name: potrace, version: "1.16"}
  folder: src
  sources: ["*.c"]
  exclude: ["getopt*.c", mkbitmap.c, potracelib_demo.c]
  flags: [-DVERSION="1", -DPOTRACE="potrace", -DHAVE_INTTYPES_H, -DHAVE_STRINGS_H, --include=stdint.h]
  args: [--backend, pgm]
  inputs: {"-": make pgm 200 150}
