# What `cortune tune` tries unless told otherwise. Nothing here changes a program's results.
#
# `odds` are estimates in percent: from random trials on benches/kernels/second and third, and for
# branchy code from what the settings do. They only decide what is tried first.
plugin: true

settings:
  instruction-set: [arm, thumb]
  level:
    {values: [O2, Os], odds: {helps: 12, hurts: 60, gain: 2}}
  lto:
    {values: [thin, full], odds: {helps: 20, hurts: 25, gain: 4}}
  profile: [true]

  attributes.alwaysinline:
    {values: [true], group: inlining, odds: {helps: 12, hurts: 15, gain: 3}}
  attributes.noinline:
    {values: [true], group: inlining, odds: {helps: 3, hurts: 10, gain: 2}}
  attributes.optsize:
    {values: [true], odds: {helps: 4, hurts: 85, gain: 3}}
  options.inline-threshold:
    {values: [50, 125, 500, 1000, 2500], group: inlining, odds: {helps: 10, hurts: 20, gain: 3}}

  options.unroll-count:
    {values: [1, 2, 3, 4, 8], group: unrolling, odds: {helps: 4, hurts: 80, gain: 8}}
  options.unroll-runtime: {values: [true], group: unrolling}
  options.unroll-allow-partial: {values: [true], group: unrolling}
  options.unroll-allow-peeling: {values: [false], group: unrolling}
  options.unroll-threshold:
    {values: [0, 100, 600, 1500], group: unrolling, odds: {helps: 4, hurts: 12, gain: 3}}
  options.unroll-partial-threshold:
    {values: [50, 150, 400], group: unrolling, odds: {helps: 3, hurts: 8, gain: 3}}
  options.unroll-max-count: {values: [2, 4], group: unrolling}
  options.unswitch-threshold:
    {values: [0, 200, 800], odds: {helps: 3, hurts: 5, gain: 3}}
  options.rotation-max-header-size: [0, 64]
  options.disable-licm-promotion: [true]

  options.vectorizer-maximize-bandwidth: {values: [true], group: vectors}
  options.slp-threshold:
    {values: [-10, -3, 5], group: vectors, odds: {helps: 3, hurts: 8, gain: 4}}
  disable.loop-vectorize: {values: [true], group: vectors}
  disable.slp-vectorizer: {values: [true], group: vectors}
  disable.vector-combine: {values: [true], group: vectors}

  options.enable-pre:
    {values: [false], group: redundancy, odds: {helps: 6, hurts: 10, gain: 2}}
  options.enable-load-pre:
    {values: [false], group: redundancy, odds: {helps: 6, hurts: 12, gain: 2}}
  options.jump-threading-threshold:
    {values: [0, 16, 50], group: branches, odds: {helps: 4, hurts: 7, gain: 2}}
  options.phi-node-folding-threshold:
    {values: [0, 4, 10], group: branches, odds: {helps: 5, hurts: 10, gain: 3}}
  options.two-entry-phi-node-folding-threshold:
    {values: [0, 8, 20], group: branches, odds: {helps: 5, hurts: 10, gain: 3}}
  options.simplifycfg-hoist-common:
    {values: [false], group: branches, odds: {helps: 5, hurts: 8, gain: 2}}
  options.simplifycfg-sink-common:
    {values: [false], group: branches, odds: {helps: 6, hurts: 8, gain: 2}}
  disable.gvn:
    {values: [true], odds: {helps: 5, hurts: 25, gain: 3}}
  disable.indvars: [true]
  disable.jump-threading:
    {values: [true], group: branches, odds: {helps: 5, hurts: 15, gain: 2}}
  disable.licm:
    {values: [true], odds: {helps: 6, hurts: 25, gain: 3}}
  disable.loop-idiom: [true]
  disable.loop-load-elim: [true]
  disable.reassociate: [true]
  disable.tailcallelim: [true]

  options.lsr-preferred-addressing-mode:
    {values: [preindexed, postindexed], group: addressing, odds: {helps: 8, hurts: 20, gain: 4}}
  options.lsr-insns-cost: {values: [true], group: addressing}
  options.disable-complex-addr-modes: {values: [true], group: addressing}
  options.disable-lsr:
    {values: [true], group: addressing, odds: {helps: 10, hurts: 70, gain: 3}}

  options.avoid-speculation:
    {values: [false], group: registers, odds: {helps: 4, hurts: 12, gain: 2}}
  options.enable-misched: {values: [true], group: registers}
  options.enable-shrink-wrap: {values: [false], group: registers}
  options.hoist-cheap-insts:
    {values: [true], group: registers, odds: {helps: 5, hurts: 8, gain: 2}}
  options.machine-sink-split:
    {values: [false], group: registers, odds: {helps: 5, hurts: 8, gain: 1}}
  options.regalloc-csr-first-time-cost: {values: [5, 100], group: registers}
  options.sink-insts-to-avoid-spills:
    {values: [true], group: registers, odds: {helps: 6, hurts: 8, gain: 2}}
  options.split-spill-mode:
    {values: [default, size], group: registers, odds: {helps: 8, hurts: 10, gain: 2}}
  options.disable-machine-licm:
    {values: [true], group: registers, odds: {helps: 10, hurts: 55, gain: 2}}

  options.disable-ifcvt-diamond:
    {values: [true], group: predication, odds: {helps: 4, hurts: 10, gain: 2}}
  options.disable-ifcvt-simple:
    {values: [true], group: predication, odds: {helps: 6, hurts: 20, gain: 2}}
  options.disable-ifcvt-triangle:
    {values: [true], group: predication, odds: {helps: 6, hurts: 20, gain: 2}}
  options.enable-ext-tsp-block-placement:
    {values: [true], group: layout, odds: {helps: 12, hurts: 20, gain: 2}}
  options.enable-tail-merge:
    {values: [false], group: layout, odds: {helps: 8, hurts: 10, gain: 1}}
  options.force-precise-rotation-cost:
    {values: [true], group: layout, odds: {helps: 5, hurts: 8, gain: 2}}
  options.tail-dup-placement-threshold:
    {values: [0, 8, 20], group: layout, odds: {helps: 7, hurts: 12, gain: 2}}
  options.tail-dup-size:
    {values: [0, 6, 16], group: layout, odds: {helps: 7, hurts: 10, gain: 2}}

  # The plugin's settings that often act. The others have the odds of one that seldom does.
  disable.cortune-accumulate: {odds: {helps: 4, hurts: 8, gain: 4}}
  disable.cortune-align: {odds: {helps: 4, hurts: 10, gain: 3}}
  disable.cortune-features: {odds: {helps: 4, hurts: 70, gain: 3}}
  disable.cortune-halves: {odds: {helps: 1, hurts: 15, gain: 2}}
  disable.cortune-hoist: {odds: {helps: 5, hurts: 12, gain: 2}}
  disable.cortune-hot-code: {odds: {helps: 6, hurts: 10, gain: 2}}
  disable.cortune-interleave: {odds: {helps: 2, hurts: 20, gain: 5}}
  disable.cortune-modulo: {odds: {helps: 4, hurts: 65, gain: 3}}
  disable.cortune-neon-float: {odds: {helps: 1, hurts: 10, gain: 3}}
  disable.cortune-postinc: {odds: {helps: 2, hurts: 25, gain: 3}}
  disable.cortune-rename: {odds: {helps: 5, hurts: 15, gain: 2}}
  disable.cortune-schedule: {odds: {helps: 5, hurts: 60, gain: 3}}
  disable.cortune-unroll: {odds: {helps: 6, hurts: 12, gain: 3}}
  disable.cortune-vectorize: {odds: {helps: 4, hurts: 55, gain: 5}}
  parameters.cortune-hoist.min-odds: {odds: {helps: 4, hurts: 8, gain: 2}}
  parameters.cortune-modulo.effort: {odds: {helps: 4, hurts: 25, gain: 3}}
  parameters.cortune-modulo.max-growth: {odds: {helps: 3, hurts: 6, gain: 4}}
  parameters.cortune-modulo.max-size: {odds: {helps: 2, hurts: 8, gain: 3}}
  parameters.cortune-modulo.stages: {odds: {helps: 3, hurts: 12, gain: 5}}
  parameters.cortune-modulo.unroll: {odds: {helps: 4, hurts: 8, gain: 3}}
  parameters.cortune-postinc.registers: {odds: {helps: 2, hurts: 12, gain: 2}}
  parameters.cortune-unroll.factor: {odds: {helps: 4, hurts: 8, gain: 3}}
  parameters.cortune-vectorize.exact-float: {odds: {helps: 1, hurts: 18, gain: 3}}
  parameters.cortune-vectorize.min-speedup: {odds: {helps: 3, hurts: 7, gain: 5}}
  parameters.cortune-vectorize.outer: {odds: {helps: 2, hurts: 14, gain: 8}}
  parameters.cortune-vectorize.strip: {odds: {helps: 3, hurts: 6, gain: 2}}
  parameters.cortune-interleave.lanes:
    {values: [8, 16, 32], group: cortune-interleave, odds: {helps: 4, hurts: 12, gain: 6}}
  parameters.cortune-vectorize.lanes:
    {values: [4, 8, 16, 32], group: cortune-vectorize, odds: {helps: 7, hurts: 30, gain: 8}}

sequences:
  before:
    length: 1
    odds: {helps: 10, hurts: 30, gain: 3}
    passes:
      - default<O1>
      - function(sroa,instcombine,simplifycfg,gvn-hoist)
      - function(sroa,instcombine,simplifycfg,gvn-sink)
      - function(sroa,instcombine,loop(loop-rotate),loop-mssa(licm),loop(loop-flatten))
      - function(sroa,instcombine,simplifycfg,nary-reassociate,slsr)
  after:
    length: 1
    odds: {helps: 4, hurts: 10, gain: 3}
    passes: [early-cse<memssa>, gvn, gvn-hoist, instcombine, jump-threading, loop-sink, sink, slsr]

constraints:
  - never: {attributes.alwaysinline: true, attributes.noinline: true}

# Single moves whose odds stand out, and settings that work together.
hints:
  - {try: {profile: true}, odds: {helps: 50, hurts: 35, gain: 7}}
  - {try: {lto: full}, odds: {helps: 50, hurts: 25, gain: 5}}
  - {try: {options.inline-threshold: 1000}, odds: {helps: 30, hurts: 20, gain: 4}}
  - {try: {instruction-set: thumb}, odds: {helps: 25, hurts: 40, gain: 4}}
  - {try: {instruction-set: arm}, odds: {helps: 0.1, hurts: 1, gain: 4}}
  - {try: {disable.cortune-prefetch: true}, odds: {helps: 40, hurts: 8, gain: 3}}
  - {try: {parameters.cortune-prefetch.max-size: 16}, odds: {helps: 15, hurts: 3, gain: 3}}
  - {try: {parameters.cortune-prefetch.tolerance: 16}, odds: {helps: 12, hurts: 4, gain: 3}}
  - {try: {parameters.cortune-prefetch.large: 16384}, odds: {helps: 10, hurts: 5, gain: 3}}
  - {try: {disable.reassociate: true}, odds: {helps: 22, hurts: 12, gain: 6}}
  - {try: {options.enable-misched: true}, odds: {helps: 22, hurts: 15, gain: 5}}
  - {try: {parameters.cortune-modulo.effort: 64}, odds: {helps: 20, hurts: 3, gain: 6}}
  - {try: {parameters.cortune-modulo.effort: 256}, odds: {helps: 12, hurts: 3, gain: 6}}
  - {try: {parameters.cortune-modulo.stages: 1}, odds: {helps: 3, hurts: 65, gain: 3}}
  - try:
      parameters.cortune-modulo.stages: 6
      parameters.cortune-modulo.unroll: 4
    odds: {helps: 8, hurts: 6, gain: 4}
  - try:
      parameters.cortune-modulo.max-size: 1024
      parameters.cortune-modulo.max-growth: 1200
    odds: {helps: 10, hurts: 4, gain: 5}
  - {try: {parameters.cortune-pressure.max-doubles: 0}, odds: {helps: 14, hurts: 10, gain: 3}}
  - try:
      parameters.cortune-align.min-gain: 0
      parameters.cortune-align.max-size: 400
    odds: {helps: 12, hurts: 8, gain: 6}
  - try:
      parameters.cortune-unroll.max-blocks: 6
      parameters.cortune-unroll.max-size: 160
      parameters.cortune-unroll.max-cycles: 48
    odds: {helps: 18, hurts: 12, gain: 4}
  - try:
      parameters.cortune-unroll.factor: 8
      parameters.cortune-unroll.max-size: 160
    odds: {helps: 14, hurts: 8, gain: 4}
  - {try: {parameters.cortune-vectorize.min-speedup: 57}, odds: {helps: 8, hurts: 7, gain: 6}}
  - try:
      options.unroll-runtime: true
      options.unroll-allow-partial: true
    odds: {helps: 12, hurts: 15, gain: 4}
  - {try: {options.rotation-max-header-size: 0}, odds: {helps: 2, hurts: 90, gain: 3}}
  - {try: {options.lsr-insns-cost: true}, odds: {helps: 10, hurts: 10, gain: 3}}
  - {try: {disable.indvars: true}, odds: {helps: 10, hurts: 10, gain: 4}}
  - {try: {disable.slp-vectorizer: true}, odds: {helps: 6, hurts: 4, gain: 7}}
  - {try: {disable.vector-combine: true}, odds: {helps: 5, hurts: 3, gain: 7}}
  - {try: {after.1: early-cse<memssa>}, odds: {helps: 10, hurts: 8, gain: 5}}
  - {try: {after.1: gvn}, odds: {helps: 10, hurts: 10, gain: 4}}
  - {try: {after.1: instcombine}, odds: {helps: 8, hurts: 30, gain: 5}}
