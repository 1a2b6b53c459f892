background: [1000, 100000]
blocking: [30000, 3000000]
costs:
  run_ns: [0.3, 0.1, 0.08]
  compile_ns: [20000, 40000]
