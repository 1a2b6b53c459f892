# Written by `cortune thresholds derive`. A threshold of null is never.
background: [45600, 45600]
blocking: [6080000, 6080000]
costs:
  run_ns: [0.174, 0.111, 0.0748]
  compile_ns: [38500.0, 44700.0]
