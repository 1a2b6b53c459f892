# What `cortune tune` tries unless told otherwise. Nothing here changes a program's results.
plugin: true

settings:
  instruction-set: [arm, thumb]
  level: [O2, Os]
  lto: [thin, full]
  profile: [true]

  attributes.alwaysinline: {values: [true], group: inlining}
  attributes.noinline: {values: [true], group: inlining}
  attributes.optsize: [true]
  options.inline-threshold: {values: [50, 125, 500, 1000, 2500], group: inlining}

  options.unroll-count: {values: [1, 2, 3, 4, 8], group: unrolling}
  options.unroll-runtime: {values: [true], group: unrolling}
  options.unroll-allow-partial: {values: [true], group: unrolling}
  options.unroll-allow-peeling: {values: [false], group: unrolling}
  options.unroll-threshold: {values: [0, 100, 600, 1500], group: unrolling}
  options.unroll-partial-threshold: {values: [50, 150, 400], group: unrolling}
  options.unroll-max-count: {values: [2, 4], group: unrolling}
  options.unswitch-threshold: [0, 200, 800]
  options.rotation-max-header-size: [0, 64]
  options.disable-licm-promotion: [true]

  options.vectorizer-maximize-bandwidth: {values: [true], group: vectors}
  options.slp-threshold: {values: [-10, -3, 5], group: vectors}
  disable.loop-vectorize: {values: [true], group: vectors}
  disable.slp-vectorizer: {values: [true], group: vectors}
  disable.vector-combine: {values: [true], group: vectors}

  options.enable-pre: {values: [false], group: redundancy}
  options.enable-load-pre: {values: [false], group: redundancy}
  options.jump-threading-threshold: {values: [0, 16, 50], group: branches}
  options.phi-node-folding-threshold: {values: [0, 4, 10], group: branches}
  options.two-entry-phi-node-folding-threshold: {values: [0, 8, 20], group: branches}
  options.simplifycfg-hoist-common: {values: [false], group: branches}
  options.simplifycfg-sink-common: {values: [false], group: branches}
  disable.gvn: [true]
  disable.indvars: [true]
  disable.jump-threading: {values: [true], group: branches}
  disable.licm: [true]
  disable.loop-idiom: [true]
  disable.loop-load-elim: [true]
  disable.reassociate: [true]
  disable.tailcallelim: [true]

  options.lsr-preferred-addressing-mode: {values: [preindexed, postindexed], group: addressing}
  options.lsr-insns-cost: {values: [true], group: addressing}
  options.disable-complex-addr-modes: {values: [true], group: addressing}
  options.disable-lsr: {values: [true], group: addressing}

  options.avoid-speculation: {values: [false], group: registers}
  options.enable-misched: {values: [true], group: registers}
  options.enable-shrink-wrap: {values: [false], group: registers}
  options.hoist-cheap-insts: {values: [true], group: registers}
  options.machine-sink-split: {values: [false], group: registers}
  options.regalloc-csr-first-time-cost: {values: [5, 100], group: registers}
  options.sink-insts-to-avoid-spills: {values: [true], group: registers}
  options.split-spill-mode: {values: [default, size], group: registers}
  options.disable-machine-licm: {values: [true], group: registers}

  options.disable-ifcvt-diamond: {values: [true], group: predication}
  options.disable-ifcvt-simple: {values: [true], group: predication}
  options.disable-ifcvt-triangle: {values: [true], group: predication}
  options.enable-ext-tsp-block-placement: {values: [true], group: layout}
  options.enable-tail-merge: {values: [false], group: layout}
  options.force-precise-rotation-cost: {values: [true], group: layout}
  options.tail-dup-placement-threshold: {values: [0, 8, 20], group: layout}
  options.tail-dup-size: {values: [0, 6, 16], group: layout}

sequences:
  before:
    length: 1
    passes:
      - default<O1>
      - function(sroa,instcombine,simplifycfg,gvn-hoist)
      - function(sroa,instcombine,simplifycfg,gvn-sink)
      - function(sroa,instcombine,loop(loop-rotate),loop-mssa(licm),loop(loop-flatten))
      - function(sroa,instcombine,simplifycfg,nary-reassociate,slsr)
  after:
    length: 2
    passes: [early-cse<memssa>, gvn, gvn-hoist, instcombine, jump-threading, loop-sink, sink, slsr]

constraints:
  - never: {attributes.alwaysinline: true, attributes.noinline: true}

# The moves that have paid most often. `odds` are percentages.
hints:
  - {try: {profile: true}, odds: {helps: 50, hurts: 35, gain: 6}}
  - {try: {lto: full}, odds: {helps: 50, hurts: 25, gain: 5}}
  - {try: {options.inline-threshold: 1000}, odds: {helps: 30, hurts: 20, gain: 4}}
