# Learned by `cortune best10 train` from 63 programs.
baseline: stock
objective: instructions
pipelines:
  - disable.vector-combine: true
    options.force-target-instruction-cost: 1
    options.force-target-max-vector-interleave: 4
    options.unroll-runtime: true
    options.vectorizer-maximize-bandwidth: true
    profile: true
  - before.1: default<O1>
    disable.vector-combine: true
    options.unroll-allow-partial: true
    options.unroll-partial-threshold: 400
    options.unroll-runtime: true
    options.vectorizer-maximize-bandwidth: true
    profile: true
  - before.1: default<O1>
    disable.vector-combine: true
    options.force-target-instruction-cost: 1
    options.force-target-max-vector-interleave: 4
    options.unroll-runtime: true
    options.vectorizer-maximize-bandwidth: true
    profile: true
  - disable.vector-combine: true
    options.unroll-runtime: true
    options.vectorizer-maximize-bandwidth: true
    profile: true
  - disable.reassociate: true
    instruction-set: thumb
    options.unroll-runtime: true
  - options.force-target-instruction-cost: 1
    options.force-target-max-vector-interleave: 4
    options.vectorizer-maximize-bandwidth: true
    profile: true
  - before.1: default<O1>
    disable.vector-combine: true
    options.unroll-allow-partial: true
    options.unroll-partial-threshold: 400
    options.unroll-runtime: true
    options.unroll-threshold: 1500
    options.vectorizer-maximize-bandwidth: true
    profile: true
  - before.1: default<O1>
    disable.vector-combine: true
    options.unroll-runtime: true
    options.vectorizer-maximize-bandwidth: true
    profile: true
  - options.enable-misched: true
    options.lsr-preferred-addressing-mode: postindexed
  - before.1: function(sroa,instcombine,simplifycfg,nary-reassociate,slsr)
    options.unroll-allow-partial: true
    options.unroll-partial-threshold: 400
