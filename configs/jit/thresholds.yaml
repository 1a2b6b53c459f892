# Written by `cortune thresholds derive`. A threshold of null is never.
background: [175000, 175000]
blocking: [25000000, 25000000]
costs:
  run_ns: [0.132, 0.113, 0.079]
  compile_ns: [42800.0, 44400.0]
