# Learns ten changes to the core's default pipeline, from the tuner's whole space. Its size suits
# two cores; with more, search every program and merge more often.
space:
  extends: default
  # On a whole program it unrolls every loop of a nest, which can take minutes to compile.
  without: [options.unroll-count]
pools:
  - name: guided
    search: {strategy: guided}
    budget: {evaluations: 25}
    programs: 20
    # Moves that seldom make one program's winner but suit many, for the merges to build on.
    pipelines:
      - {profile: true}
      - {profile: true, lto: full}
      - {options.inline-threshold: 1000, options.unroll-threshold: 1500}
      - parameters.cortune-modulo.effort: 64
        parameters.cortune-modulo.max-growth: 1200
        parameters.cortune-modulo.max-size: 1024
        parameters.cortune-modulo.stages: 6
        parameters.cortune-modulo.unroll: 4
    merges: 14
