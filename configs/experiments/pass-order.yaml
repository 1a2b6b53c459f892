# Anneals a sequence of 40 of LLVM's passes against stock -O3, in executed instructions.
program:
  sources: [../../benches/kernels/frame_decode.c]
workloads:
  - args: [4096, 10]
baseline: stock
objective: instructions
space: sequences
search:
  strategy: annealing
  annealing: {temperature: 0.5, cooling: 0.95}
budget: {evaluations: 500}
