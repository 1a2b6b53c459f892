# The pools of paper.yaml at a size for two cores: 10 programs, and 50 candidates for each search.
baseline: stock
objective: instructions
space: sequences
selection: coverage
programs: 10
pools:
  - name: rank
    search:
      strategy: genetic
      genetic:
        {selection: rank, population: 12, crossover: 0.9, mutation: 0.02, elite: 1,
         patience: 3, least-deviation: 0.01}
    budget: {evaluations: 50}
  - name: tournament
    search:
      strategy: genetic
      genetic:
        {selection: tournament, population: 12, crossover: 0.9, mutation: 0.02, elite: 1,
         patience: 3, least-deviation: 0.01}
    budget: {evaluations: 50}
  - name: random
    search: {strategy: random}
    budget: {evaluations: 50}
    keep: 50
  - name: annealing
    search:
      strategy: annealing
      # It cools as far in 50 steps as the full size does in 500.
      annealing: {temperature: 0.5, cooling: 0.6}
    budget: {evaluations: 50}
  - name: union
    of: [rank, tournament, random, annealing]
