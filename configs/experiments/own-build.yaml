# A project's own build command, and a genetic search of a few settings with two populations.
program:
  folder: ../../benches/kernels
  build: $CC -O3 -c sobel.c && $CC sobel.o -static -o sobel
  binary: sobel
workloads:
  - args: [4096, 20]
space:
  settings:
    instruction-set: [thumb]
    disable.cortune-modulo: [true]
    parameters.cortune-modulo.stages: {from: 1, to: 6}
    parameters.cortune-vectorize.lanes: [4, 8, 16, 32]
    options.unroll-count: [1, 2, 4]
  constraints:
    - if: {disable.cortune-modulo: true}
      then: {parameters.cortune-modulo.stages: unset}
search:
  strategy: genetic
  genetic: {population: 8, populations: 2, selection: tournament, mutation: 0.1, patience: 3}
budget: {evaluations: 60}
