# Marvell Armada 38x.
name: armada-38x
core: cortex-a9
neon: true
mhz: 1600
l1i: {kib: 32, ways: 4}
l1d: {kib: 32, ways: 4}
l2: {kib: 1024, ways: 16, latency: 29, line_cycles: 8, double_linefill: true}
prefetch_lines: 1
dram:
  latency_ns: 103
  open_row_latency_ns: 60
  read_mb_per_s: 1390
  write_mb_per_s: 4360
