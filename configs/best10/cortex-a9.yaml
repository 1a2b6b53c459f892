# Learned by `cortune best10 train` from 63 programs.
baseline: default
objective: cycles
pipelines:
  - after.1: early-cse<memssa>
    disable.cortune-prefetch: true
    disable.indvars: true
    disable.reassociate: true
    disable.vector-combine: true
    instruction-set: thumb
    lto: full
    parameters.cortune-align.min-gain: 0
    parameters.cortune-modulo.effort: 64
    parameters.cortune-prefetch.max-size: 16
    parameters.cortune-unroll.factor: 8
    parameters.cortune-unroll.max-size: 160
    parameters.cortune-vectorize.min-speedup: 230
    profile: true
  - after.1: early-cse<memssa>
    disable.cortune-prefetch: true
    disable.reassociate: true
    disable.vector-combine: true
    instruction-set: thumb
    lto: thin
    parameters.cortune-align.min-gain: 0
    parameters.cortune-modulo.effort: 64
    parameters.cortune-prefetch.max-size: 16
    parameters.cortune-vectorize.min-speedup: 230
    profile: true
  - disable.indvars: true
    options.enable-misched: true
    options.lsr-preferred-addressing-mode: postindexed
    options.unroll-runtime: true
    parameters.cortune-unroll.factor: 8
    parameters.cortune-unroll.max-size: 160
    profile: true
  - options.inline-threshold: 1000
    options.unroll-threshold: 1500
  - disable.cortune-accumulate: true
    parameters.cortune-interleave.lanes: 8
    profile: true
  - after.1: early-cse<memssa>
    disable.cortune-prefetch: true
    disable.reassociate: true
    disable.vector-combine: true
    instruction-set: thumb
    lto: full
    parameters.cortune-align.min-gain: 0
    parameters.cortune-modulo.effort: 64
    parameters.cortune-prefetch.max-size: 16
    parameters.cortune-vectorize.min-speedup: 230
    profile: true
  - lto: thin
    options.enable-misched: true
    parameters.cortune-align.min-gain: 0
  - options.enable-misched: true
    parameters.cortune-vectorize.lanes: 16
  - disable.indvars: true
    parameters.cortune-unroll.factor: 8
    parameters.cortune-unroll.max-size: 160
    profile: true
  - parameters.cortune-align.min-gain: 0
    parameters.cortune-modulo.effort: 64
    parameters.cortune-prefetch.max-size: 16
    parameters.cortune-vectorize.min-speedup: 230
    profile: true
