# NXP i.MX6 Quad.
name: imx6
core: cortex-a9
neon: true
mhz: 996
l1i: {kib: 32, ways: 4}
l1d: {kib: 32, ways: 4}
l2: {kib: 1024, ways: 16, latency: 29, line_cycles: 8, double_linefill: true}
prefetch_lines: 2
dram:
  latency_ns: 175
  open_row_latency_ns: 85
  read_mb_per_s: 1280
  write_mb_per_s: 342
  copy_mb_per_s: 345
operating_points:
  - {mhz: 396, volts: 0.975}
  - {mhz: 792, volts: 1.175}
  - {mhz: 852, volts: 1.25}
  - {mhz: 996, volts: 1.25}
  - {mhz: 1200, volts: 1.275}
