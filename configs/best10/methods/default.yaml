# Learns ten changes to the core's default pipeline, from the tuner's whole space.
pools:
  - name: guided
    search: {strategy: guided}
    budget: {evaluations: 30}
  - name: merged
    of: guided
    merges: 20
