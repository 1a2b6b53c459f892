# Learns ten changes to LLVM's own -O3, with the plugin off, that save instructions.
baseline: stock
objective: instructions
space:
  extends: default
  # As in default.yaml; and link-time optimisation doubles the cost for next to no instructions.
  without: ["disable.cortune-*", "parameters.*", options.unroll-count, lto]
  # The default space's odds are for cycles with the plugin, which unrolls and vectorises by itself.
  hints:
    - try: {options.unroll-runtime: true, options.unroll-allow-partial: true}
      odds: {helps: 70, hurts: 10, gain: 15}
    - try: {options.unroll-runtime: true, options.unroll-runtime-multi-exit: true}
      odds: {helps: 30, hurts: 10, gain: 8}
    - try: {options.unroll-runtime: true, options.unroll-allow-partial: true, options.unroll-partial-threshold: 400}
      odds: {helps: 60, hurts: 15, gain: 15}
    - {try: {options.unroll-threshold: 1500}, odds: {helps: 15, hurts: 5, gain: 10}}
    - {try: {options.force-target-instruction-cost: 1}, odds: {helps: 30, hurts: 20, gain: 30}}
    - {try: {options.vectorizer-maximize-bandwidth: true}, odds: {helps: 25, hurts: 10, gain: 20}}
    - {try: {options.force-target-max-vector-interleave: 4}, odds: {helps: 25, hurts: 10, gain: 10}}
    - {try: {options.lsr-insns-cost: true}, odds: {helps: 30, hurts: 10, gain: 5}}
    - {try: {options.lsr-preferred-addressing-mode: postindexed}, odds: {helps: 30, hurts: 20, gain: 8}}
    - {try: {options.lsr-preferred-addressing-mode: preindexed}, odds: {helps: 30, hurts: 20, gain: 8}}
    - {try: {instruction-set: thumb}, odds: {helps: 5, hurts: 80, gain: 3}}
pools:
  - name: guided
    search: {strategy: guided}
    budget: {evaluations: 20}
    programs: 14
    merges: 6
