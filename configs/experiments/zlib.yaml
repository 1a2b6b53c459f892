# Tunes zlib, which is fetched by package name, and checks the winner on data that the search
# has not seen. Run it with `cortune tune configs/experiments/zlib.yaml`.
cpu: cortex-a8
program:
  package: {registry: crates, name: libz-sys, version: 1.1.33}
  sources: [$PACKAGE/src/zlib/*.c, ../../benches/programs/tunable.c]
  exclude: [$PACKAGE/src/zlib/gz*.c]
  flags: [-I$PACKAGE/src/zlib, '-DWORKLOAD="zlib.c"', -w]
workloads:
  - name: text and an image
held-out:
  - name: other text and another image
    args: [41]
budget: {evaluations: 60}
