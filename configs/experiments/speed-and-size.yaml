# A Pareto front of cycles against size, over two weighted workloads on the Cortex-A9.
cpu: cortex-a9
program:
  sources: [../../benches/kernels/fir_s16.c]
workloads:
  - {name: short blocks, args: [32, 400], weight: 3}
  - {name: long blocks, args: [4096, 10]}
held-out:
  - {name: unaligned blocks, args: [500, 50, 1]}
objective: [cycles, size]
budget: {evaluations: 120}
