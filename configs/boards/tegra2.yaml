# NVIDIA Tegra 2: no NEON, and 16 double registers.
# No measurements were found, so its memory timings and voltages are estimates.
name: tegra2
core: cortex-a9
neon: false
mhz: 1000
l1i: {kib: 32, ways: 4}
l1d: {kib: 32, ways: 4}
l2: {kib: 1024, ways: 8, latency: 25, line_cycles: 8}
dram:
  latency_ns: 130
  read_mb_per_s: 1000
  write_mb_per_s: 1200
operating_points:
  - {mhz: 216, volts: 0.75}
  - {mhz: 456, volts: 0.825}
  - {mhz: 760, volts: 0.975}
  - {mhz: 1000, volts: 1.1}
