# Written by `cortune thresholds derive`. A threshold of null is never.
background: [411000, 411000]
blocking: [39800000, 39800000]
costs:
  run_ns: [0.129, 0.11, 0.0754]
  compile_ns: [41600.0, 42700.0]
